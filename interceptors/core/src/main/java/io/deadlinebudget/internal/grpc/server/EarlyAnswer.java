package io.deadlinebudget.internal.grpc.server;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.runtime.Nanos;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Answers for a handler that is still silent just before its caller's deadline, after a query, a
 * call or a scope of its has run out. At the deadline gRPC can only reset the stream, so a slow
 * cancel or rollback would otherwise cost the caller the verdict.
 *
 * <p>A silent handler may also be working on a fallback. So the answer goes as late as it can, any
 * sign of progress withdraws it, and {@link LateSuccesses} stops it where it has cost a result.
 *
 * <p>A call has one only once something has run out. Any thread may call it.
 */
final class EarlyAnswer {
  /** Time enough for an answer to reach its caller from a busy machine. */
  private static final long LONGEST_LEAD = TimeUnit.MILLISECONDS.toNanos(20);

  /** A handler that hears of a timeout late still gets a quarter of what is left, to react. */
  private static final int REACTION_DIVISOR = 4;

  private record Timeout(ActiveHop part, Verdict verdict) {
    /**
     * The part that began last is the innermost or the latest one. A part that found nothing left
     * to spend only shows that an earlier one has used it all.
     */
    boolean explainsMoreThan(Timeout other) {
      long later = part.startNanos() - other.part.startNanos();
      boolean mayEnclose = part.kind() != Hop.Kind.OUTBOUND && part.kind() != other.part.kind();
      return part.granted() > 0 && (later > 0 || (later == 0 && !mayEnclose));
    }
  }

  private final ActiveHop call;
  private final LateSuccesses lateSuccesses;
  private final Consumer<Verdict> answer;

  /** What the handler has not recovered from. */
  @GuardedBy("this")
  private @Nullable Timeout pending;

  /** What was pending when the time for the answer came. */
  @GuardedBy("this")
  private @Nullable Timeout due;

  @GuardedBy("this")
  private @Nullable Future<?> timer;

  @GuardedBy("this")
  private boolean stopped;

  EarlyAnswer(ActiveHop call, LateSuccesses lateSuccesses, Consumer<Verdict> answer) {
    this.call = call;
    this.lateSuccesses = lateSuccesses;
    this.answer = answer;
  }

  /** Notes that a part of the handler has run out, and sets the timer unless it is set. */
  synchronized void ranOut(ActiveHop part, Verdict verdict) {
    Timeout timeout = new Timeout(part, verdict);
    if (pending == null || timeout.explainsMoreThan(pending)) {
      pending = timeout;
    }
    long left = callersTimeLeft();
    // The first half of the reserve is always the handler's.
    long lead = Math.min(LONGEST_LEAD, Nanos.of(call.reserve()) / 2);
    long delay = Math.max(left - lead, left / REACTION_DIVISOR);
    boolean beforeCap = delay < call.remaining();
    if (timer == null && !stopped && left != Nanos.NONE && lead > 0 && beforeCap) {
      timer = call.owner().threads().scheduler().schedule(this::fire, delay, TimeUnit.NANOSECONDS);
    }
  }

  /**
   * Notes that the handler has gone on to other work or sent a message. It has {@code recovered} if
   * it has a result or is making one, whether or not that can still be sent.
   */
  void progressed(boolean recovered) {
    Timeout timeout;
    synchronized (this) {
      pending = null;
      timeout = due;
    }
    if (recovered && timeout != null && callersTimeLeft() > 0) {
      lateSuccesses.note(call, timeout.part);
    }
  }

  /** Returns the verdict on what the handler has not recovered from, if there is any. */
  synchronized @Nullable Verdict verdict() {
    return pending == null ? null : pending.verdict;
  }

  synchronized void stop() {
    stopped = true;
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void fire() {
    Timeout timeout;
    synchronized (this) {
      timer = null;
      timeout = stopped ? null : pending;
      due = timeout;
    }
    if (timeout != null && !lateSuccesses.waitsFor(call, timeout.part)) {
      answer.accept(timeout.verdict);
    }
  }

  private long callersTimeLeft() {
    long received = Nanos.orNone(call.inherited());
    return received == Nanos.NONE ? Nanos.NONE : received - call.spent();
  }
}
