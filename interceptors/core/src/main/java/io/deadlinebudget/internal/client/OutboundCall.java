package io.deadlinebudget.internal.client;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.Descriptions;
import io.deadlinebudget.internal.Outgoing;
import io.deadlinebudget.internal.RetryHeaders;
import io.deadlinebudget.internal.retry.RetryRoute;
import io.deadlinebudget.internal.retry.RetryingCall;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.Status;
import org.jspecify.annotations.Nullable;

/** A call that has gone out, with all of its attempts. It adds the verdict to a timeout. */
final class OutboundCall<Q, A> extends SimpleForwardingClientCall<Q, A> {
  private final Outgoing<Q, A> outgoing;
  private final @Nullable RetryRoute route;

  OutboundCall(ClientCall<Q, A> call, Outgoing<Q, A> outgoing, @Nullable RetryRoute route) {
    super(call);
    this.outgoing = outgoing;
    this.route = route;
  }

  @Override
  public void start(Listener<A> listener, Metadata headers) {
    if (outgoing.servesRetry() && outgoing.allowance().enforced()) {
      RetryHeaders.markRetried(headers);
    }
    outgoing.service().events().started(outgoing.hop());
    super.start(new Ending(listener), headers);
  }

  private final class Ending extends SimpleForwardingClientCallListener<A> {
    private final boolean enforced = outgoing.allowance().enforced();
    private boolean answered;

    Ending(Listener<A> listener) {
      super(listener);
    }

    @Override
    public void onHeaders(Metadata headers) {
      answered = true;
      if (route != null) {
        route.answered(enforced);
      }
      super.onHeaders(headers);
    }

    @Override
    public void onClose(Status received, Metadata trailers) {
      Status status = received;
      Verdict verdict = status.isOk() ? null : Verdict.from(trailers).orElse(null);
      if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
        verdict = verdict != null ? verdict : Endings.ownVerdict(outgoing, status, answered);
        if (enforced) {
          verdict.writeTo(trailers);
          status = Descriptions.withVerdict(status, verdict);
        }
      } else if (!status.isOk() && outgoing.request() != null) {
        // Calls can share one status, and failures are recognised by identity, so make a new one.
        String text = status.getDescription();
        status = status.withDescription(text + " ").withDescription(text);
      }
      if (status.isOk() && route != null) {
        route.succeeded(enforced);
      }
      if (!status.isOk() || outgoing.hop() != null) {
        record(status, trailers, verdict);
      }
      super.onClose(status, trailers);
    }

    private void record(Status status, Metadata trailers, @Nullable Verdict verdict) {
      Verdict wouldEnd = enforced || outgoing.hop() == null ? null : Endings.wouldEnd(outgoing);
      RetryingCall<?, ?> retrying =
          OutboundCall.this.delegate() instanceof RetryingCall<?, ?> call ? call : null;
      Endings.record(
          outgoing,
          status,
          trailers,
          wouldEnd != null ? wouldEnd : verdict,
          retrying == null ? 1 : retrying.attempts(),
          retrying != null && retrying.gaveUp());
    }
  }
}
