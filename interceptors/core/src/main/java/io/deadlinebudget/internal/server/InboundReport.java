package io.deadlinebudget.internal.server;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.Allowance;
import io.deadlinebudget.internal.Cancellations;
import io.deadlinebudget.internal.Nanos;
import io.grpc.Status;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Tells the listeners how an inbound call ended: once, whichever of the handler, the cap and the
 * caller comes first. Any thread may call it. The monitor guards the fields, and times count from
 * the call's arrival.
 */
final class InboundReport {
  private final Allowance allowance;
  private final Hop hop;
  private long handlerStart = Nanos.NONE;
  private long abandoned = Nanos.NONE;
  private boolean ended;
  private @Nullable Verdict wouldEnd;

  InboundReport(Allowance allowance, Hop hop) {
    this.allowance = allowance;
    this.hop = hop;
  }

  synchronized void handlerStarted() {
    handlerStart = allowance.spent();
  }

  /** Notes the first verdict that would have ended a call that is only observed. */
  synchronized void wouldEnd(Verdict verdict) {
    if (wouldEnd == null) {
      wouldEnd = verdict;
    }
  }

  void answered(Status.Code code, @Nullable Verdict verdict) {
    handlerStopped();
    ended(code, verdict);
  }

  void callerLeft() {
    long received = Nanos.orNone(hop.inherited());
    if (received != Nanos.NONE && Cancellations.isTimeout(received - allowance.spent(), received)) {
      Verdict.Stage stage = hasStarted() ? Verdict.Stage.RUNNING : Verdict.Stage.NOT_STARTED;
      cut(Status.Code.DEADLINE_EXCEEDED, allowance.expired(stage));
    } else {
      cut(Status.Code.CANCELLED, null);
    }
  }

  /** Ends a call whose handler may still be at work. */
  void cut(Status.Code code, @Nullable Verdict verdict) {
    end(code, verdict, true);
  }

  void ended(Status.Code code, @Nullable Verdict verdict) {
    end(code, verdict, false);
  }

  void handlerStopped() {
    long since;
    synchronized (this) {
      since = abandoned;
      abandoned = Nanos.NONE;
    }
    if (since != Nanos.NONE) {
      Duration overrun = Duration.ofNanos(allowance.spent() - since);
      allowance.service().events().tell(listener -> listener.onOverrun(hop, overrun));
    }
  }

  private synchronized boolean hasStarted() {
    return handlerStart != Nanos.NONE;
  }

  private void end(Status.Code code, @Nullable Verdict verdict, boolean abandons) {
    long spent = allowance.spent();
    long queued;
    Verdict reported;
    synchronized (this) {
      if (ended) {
        return;
      }
      ended = true;
      if (abandons && hasStarted()) {
        abandoned = spent;
      }
      queued = Math.min(spent, handlerStart);
      reported = wouldEnd != null ? wouldEnd : verdict;
    }
    boolean overCap = allowance.limit() != Limit.INHERITED && spent > allowance.budget();
    if (reported == null && overCap && !allowance.enforced()) {
      reported = allowance.expired(Verdict.Stage.RUNNING);
    }
    allowance.service().events().ended(hop, code, spent, queued, 0, reported);
  }
}
