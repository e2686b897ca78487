package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.grpc.attempts.Progress;
import io.deadlinebudget.internal.grpc.attempts.RetryingCall;
import io.deadlinebudget.internal.grpc.attempts.StreamWatch;
import io.deadlinebudget.internal.grpc.channel.RetryRoute;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.wire.Causes;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.Status;
import org.jspecify.annotations.Nullable;

/**
 * A call that has gone out, with all of its attempts. It adds the verdict to a timeout. As with any
 * client call, one thread at a time uses it, and one at a time calls its listener.
 */
final class OutboundCall<Q, A> extends SimpleForwardingClientCall<Q, A> {
  private final Progress progress;
  private final Outgoing<Q, A> outgoing;
  private final @Nullable RetryRoute route;
  private final boolean external;
  private boolean started;

  /** An interceptor beneath may both close the call and throw from {@code start}. */
  private volatile boolean ended;

  OutboundCall(
      ClientCall<Q, A> call,
      Progress progress,
      Outgoing<Q, A> outgoing,
      @Nullable RetryRoute route,
      boolean external) {
    super(call);
    this.progress = progress;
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
        outgoing.hop().reportEnd(Causes.statusOf(thrown).getCode(), null, 0, 0);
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
      if (progress instanceof StreamWatch watch) {
        settle(watch, status, trailers);
      }
      Verdict verdict = status.isOk() ? null : Verdict.from(trailers).orElse(null);
      if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
        verdict = verdict != null ? verdict : ownVerdict();
        if (hop.enforced()) {
          verdict.writeTo(trailers);
          status = Descriptions.withVerdict(status, trailers, verdict);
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
        recordEnd(hop, status, trailers, verdict, progress.attempts(), progress.gaveUp());
      }
      super.onClose(status, trailers);
    }

    /** Does for a call that was passed straight on what a retrying call does for each attempt. */
    private void settle(StreamWatch watch, Status status, Metadata trailers) {
      watch.onClose(status, trailers);
      if (status.isOk() && route != null) {
        route.plan().channel().tokens().earn(watch.charge(Charge.FIRST), outgoing.service().now());
      }
    }

    /** Returns the verdict on a DEADLINE_EXCEEDED that came without one. */
    private Verdict ownVerdict() {
      Outgoing<?, ?> carved =
          progress instanceof RetryingCall<?, ?> retrying ? retrying.outgoing() : outgoing;
      if (carved.untilDeadline() > 0) {
        return carved.hop().expired(Verdict.Stage.REPORTED);
      }
      boolean connected = answered || progress.connected();
      return carved.hop().expired(connected ? Verdict.Stage.WAITING : Verdict.Stage.CONNECTING);
    }
  }
}
