package io.deadlinebudget.internal.grpc.server;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Recoveries;
import io.deadlinebudget.internal.runtime.Nanos;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Answers for a handler that is still silent just before its caller's deadline, after a query or a
 * scope of its has run out. At the deadline gRPC can only reset the stream, so a slow cancel or
 * rollback would otherwise cost the caller the verdict.
 *
 * <p>A silent handler may also be working on a fallback. So the answer goes as late as it can, any
 * sign of progress withdraws it, and {@link Recoveries} stops it where it has cost a result.
 *
 * <p>A call has one only once something has run out. Any thread may call it.
 */
final class EarlyAnswer {
  /** Time enough for an answer to reach its caller from a busy machine. */
  private static final long LONGEST_LEAD = TimeUnit.MILLISECONDS.toNanos(20);

  /** The share of the reserve that the answer may take. The rest is always the handler's. */
  private static final double LEAD = 0.5;

  /** The same, from a handler that has not been using its share to recover. */
  private static final double LEAD_IF_HOPELESS = 0.8;

  /** A handler that hears of a timeout late still gets a quarter of what is left, to react. */
  private static final int REACTION_DIVISOR = 4;

  /** A part that ran out when the call had {@code remaining} of its budget left. */
  private record Timeout(ActiveHop part, Verdict verdict, long remaining) {
    /** The part that began last is the innermost or the latest one. */
    boolean explainsMoreThan(Timeout other) {
      long later = part.startNanos() - other.part.startNanos();
      boolean mayEnclose = part.kind() != Hop.Kind.OUTBOUND && part.kind() != other.part.kind();
      return later > 0 || (later == 0 && !mayEnclose);
    }
  }

  private final ActiveHop call;
  private final Recoveries recoveries;
  private final Consumer<Verdict> answer;

  @GuardedBy("this")
  private @Nullable Timeout timeout;

  /** Whether the handler has shown no progress since the timeout. */
  @GuardedBy("this")
  private boolean silent;

  /** Whether the handler was silent when the time for the answer came. */
  @GuardedBy("this")
  private boolean due;

  /** Whether the answer has gone, and the handler has yet to show how it would have ended. */
  @GuardedBy("this")
  private boolean outcomeUnknown;

  @GuardedBy("this")
  private @Nullable Future<?> timer;

  @GuardedBy("this")
  private boolean stopped;

  EarlyAnswer(ActiveHop call, Consumer<Verdict> answer) {
    this.call = call;
    this.recoveries = call.owner().recoveries();
    this.answer = answer;
  }

  /** Notes that a part of the handler has run out, and sets the timer. */
  synchronized void ranOut(ActiveHop part, Verdict verdict) {
    Timeout latest = new Timeout(part, verdict, call.remaining());
    if (stopped) {
      return;
    }
    if (!silent || timeout == null || latest.explainsMoreThan(timeout)) {
      timeout = latest;
    }
    silent = true;
    // A gRPC call leaves nothing to clean up, so silence after one is a fallback at work.
    if (part.kind() == Hop.Kind.OUTBOUND) {
      return;
    }
    long left = callersTimeLeft();
    double share = recoveries.isHopeless(call, timeout.part) ? LEAD_IF_HOPELESS : LEAD;
    long lead = Math.min(LONGEST_LEAD, Math.round(Nanos.of(call.reserve()) * share));
    long delay = Math.max(left - lead, left / REACTION_DIVISOR);
    boolean beforeCap = delay < call.remaining();
    if (!due && left != Nanos.NONE && lead > 0 && beforeCap) {
      cancelTimer();
      timer = call.owner().threads().scheduler().schedule(this::fire, delay, TimeUnit.NANOSECONDS);
    }
  }

  /**
   * Notes that the handler has gone on to other work or sent a message. It has {@code recovered} if
   * it has a result or is making one, whether or not that can still be sent.
   */
  synchronized void progressed(boolean recovered) {
    silent = false;
    outcomeUnknown &= !recovered;
    if (recovered && timeout != null && callersTimeLeft() > 0) {
      recoveries.recovered(call, timeout.part, due);
    }
  }

  /** Notes that the handler has failed, and not because it was cancelled. */
  synchronized void failed() {
    outcomeUnknown = false;
  }

  /** Notes that no thread is in the handler, and that it is about to hear of the cancellation. */
  synchronized void released() {
    if (outcomeUnknown && timeout != null && callersTimeLeft() > 0) {
      recoveries.gaveUp(call, timeout.part);
    }
    outcomeUnknown = false;
  }

  /**
   * Returns the verdict on a timeout that left the handler little more than its reserve, if it has
   * been silent since. After an earlier one, the call's own cap is the better explanation.
   */
  synchronized @Nullable Verdict verdictAtCap() {
    return silent && timeout != null && timeout.remaining <= 2 * Nanos.of(call.reserve())
        ? timeout.verdict
        : null;
  }

  synchronized void stop() {
    stopped = true;
    cancelTimer();
  }

  @GuardedBy("this")
  private void cancelTimer() {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void fire() {
    Verdict verdict;
    synchronized (this) {
      if (stopped || due || !silent || timeout == null) {
        return;
      }
      due = true;
      verdict = recoveries.allowsAnswer(call, timeout.part) ? timeout.verdict : null;
      outcomeUnknown = verdict != null;
    }
    if (verdict != null) {
      answer.accept(verdict);
    }
  }

  private long callersTimeLeft() {
    long received = Nanos.orNone(call.inherited());
    return received == Nanos.NONE ? Nanos.NONE : received - call.spent();
  }
}
