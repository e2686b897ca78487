package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A call that has too little time. It fails as soon as it is started, and nothing is sent. */
final class RefusedCall<Q, A> extends ClientCall<Q, A> {
  private final Outgoing<Q, A> outgoing;
  private final Verdict verdict;

  RefusedCall(Outgoing<Q, A> outgoing, Verdict verdict) {
    this.outgoing = outgoing;
    this.verdict = verdict;
  }

  @Override
  public void start(Listener<A> listener, Metadata headers) {
    outgoing.hop().reportStart();
    boolean staleStub = verdict.limit() == Limit.EXPLICIT && outgoing.hop().granted() <= 0;
    Metadata trailers = new Metadata();
    verdict.writeTo(trailers);
    Status status = Status.DEADLINE_EXCEEDED.withDescription(verdict + (staleStub ? hint() : ""));
    OutboundCall.recordEnd(outgoing.hop(), status, trailers, verdict, 0, false);
    // Not inline: a caller that calls again from onClose would recurse until its stack ran out.
    outgoing.post(() -> listener.onClose(status, trailers));
  }

  private String hint() {
    return "; the stub's deadline passed "
        + TimeUnit.NANOSECONDS.toMillis(-outgoing.hop().granted())
        + " ms before the call. If the stub is reused, note that withDeadlineAfter counts from when"
        + " it is called, not from each call";
  }

  @Override
  public boolean isReady() {
    return false;
  }

  @Override
  public void request(int count) {}

  @Override
  public void sendMessage(Q message) {}

  @Override
  public void halfClose() {}

  @Override
  public void cancel(@Nullable String message, @Nullable Throwable cause) {}
}
