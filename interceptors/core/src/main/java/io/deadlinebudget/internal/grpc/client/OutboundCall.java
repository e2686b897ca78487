package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.grpc.attempts.RetryingCall;
import io.deadlinebudget.internal.grpc.channel.RetryRoute;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call that has gone out, with all of its attempts. It adds the verdict to a timeout. As with any
 * client call, one thread at a time uses it, and one at a time calls its listener.
 */
final class OutboundCall<Q, A> extends SimpleForwardingClientCall<Q, A> {
  /** What grpc-java's descriptions say of a call that never got a transport, by release. */
  private static final List<String> UNCONNECTED =
      List.of("waiting_for_connection", "was_still_waiting", "waiting for name resolution");

  private final Outgoing<Q, A> outgoing;
  private final @Nullable RetryRoute route;
  private final boolean external;
  private boolean started;

  /** An interceptor beneath may both close the call and throw from {@code start}. */
  private volatile boolean ended;

  OutboundCall(
      ClientCall<Q, A> call,
      Outgoing<Q, A> outgoing,
      @Nullable RetryRoute route,
      boolean external) {
    super(call);
    this.outgoing = outgoing;
    this.route = route;
    this.external = external;
  }

  /** Records how a call ended, just before its caller gets this very status and trailers. */
  static void recordEnd(
      ActiveHop hop,
      Status status,
      Metadata trailers,
      @Nullable Verdict verdict,
      int attempts,
      boolean gaveUp) {
    Request request = hop.request();
    if (request != null && !status.isOk()) {
      request.record(status, trailers, hop.enforced() ? verdict : null, gaveUp);
    }
    hop.reportEnd(status.getCode(), verdict, 0, attempts);
  }

  @Override
  public void start(Listener<A> listener, Metadata headers) {
    if (started) {
      throw new IllegalStateException("Already started");
    }
    started = true;
    if (outgoing.servesRetry() && outgoing.hop().enforced()) {
      RetryHeaders.markRetried(headers);
    }
    if (external) {
      PriorityHeaders.clear(headers);
    } else {
      Request request = outgoing.hop().request();
      int cohort = request == null ? PriorityHeaders.NO_COHORT : request.cohort();
      PriorityHeaders.write(
          headers, outgoing.service().name(), outgoing.hop().priorityIfAny(), cohort);
    }
    outgoing.hop().reportStart();
    try {
      super.start(new Explaining(listener), headers);
    } catch (RuntimeException | Error thrown) {
      if (!ended) {
        ended = true;
        outgoing.hop().reportEnd(Status.fromThrowable(thrown).getCode(), null, 0, 0);
      }
      throw thrown;
    }
  }

  private final class Explaining extends SimpleForwardingClientCallListener<A> {
    private boolean answered;

    Explaining(Listener<A> listener) {
      super(listener);
    }

    @Override
    public void onHeaders(Metadata headers) {
      answered = true;
      if (route != null) {
        route.answered(outgoing.hop().enforced());
      }
      super.onHeaders(headers);
    }

    @Override
    public void onClose(Status received, Metadata trailers) {
      ActiveHop hop = outgoing.hop();
      Status status = received;
      Verdict verdict = status.isOk() ? null : Verdict.from(trailers).orElse(null);
      if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
        verdict = verdict != null ? verdict : hop.expired(stageOf(status));
        if (hop.enforced()) {
          verdict.writeTo(trailers);
          status = Descriptions.withVerdict(status, verdict);
        }
      } else if (!status.isOk() && hop.request() != null) {
        // Calls can share one status, and failures are recognised by identity, so make a new one.
        String text = status.getDescription();
        status = status.withDescription(text + " ").withDescription(text);
      }
      if (status.isOk() && route != null) {
        route.succeeded(hop.enforced());
      }
      if (!ended && (!status.isOk() || hop.owner().events().heard())) {
        ended = true;
        RetryingCall<?, ?> retrying =
            OutboundCall.this.delegate() instanceof RetryingCall<?, ?> call ? call : null;
        int attempts = retrying == null ? 1 : retrying.attempts();
        recordEnd(hop, status, trailers, verdict, attempts, retrying != null && retrying.gaveUp());
      }
      super.onClose(status, trailers);
    }

    /** Returns how far a call had come whose DEADLINE_EXCEEDED came without a verdict. */
    private Verdict.Stage stageOf(Status status) {
      if (outgoing.untilDeadline() > 0) {
        return Verdict.Stage.REPORTED;
      }
      String text = String.valueOf(status.getDescription());
      boolean unconnected =
          !answered
              && !text.contains("remote_addr")
              && UNCONNECTED.stream().anyMatch(text::contains);
      return unconnected ? Verdict.Stage.CONNECTING : Verdict.Stage.WAITING;
    }
  }
}
