package io.deadlinebudget.internal.grpc.server;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Status;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Tells the listeners how an inbound call ended: once, whichever of the handler, the cap and the
 * caller comes first. Any thread may call it. Times count from the call's arrival.
 */
final class InboundReport {
  private final ActiveHop hop;

  @GuardedBy("this")
  private long handlerStart = Nanos.NONE;

  @GuardedBy("this")
  private long abandoned = Nanos.NONE;

  @GuardedBy("this")
  private boolean ended;

  InboundReport(ActiveHop hop) {
    this.hop = hop;
  }

  synchronized void handlerStarted() {
    handlerStart = hop.spent();
  }

  void answered(Status.Code code, @Nullable Verdict verdict) {
    handlerStopped();
    ended(code, verdict);
  }

  void callerLeft() {
    long received = Nanos.orNone(hop.inherited());
    if (received != Nanos.NONE && Cancellations.isTimeout(received - hop.spent(), received)) {
      Verdict.Stage stage = hasStarted() ? Verdict.Stage.RUNNING : Verdict.Stage.NOT_STARTED;
      cut(Status.Code.DEADLINE_EXCEEDED, hop.expired(stage));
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
      Duration overrun = Duration.ofNanos(hop.spent() - since);
      hop.owner().events().tell(listener -> listener.onOverrun(hop, overrun));
    }
  }

  private synchronized boolean hasStarted() {
    return handlerStart != Nanos.NONE;
  }

  private void end(Status.Code code, @Nullable Verdict verdict, boolean abandons) {
    long spent = hop.spent();
    long queued;

    synchronized (this) {
      if (ended) {
        return;
      }
      ended = true;
      if (abandons && hasStarted()) {
        abandoned = spent;
      }
      queued = Math.min(spent, handlerStart);
    }
    hop.reportEnd(code, verdict, queued, 0);
  }
}
