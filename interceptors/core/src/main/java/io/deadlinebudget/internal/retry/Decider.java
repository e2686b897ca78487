package io.deadlinebudget.internal.retry;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.stats.Latencies;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether one call gets another attempt. It is handed the time and the randomness, and
 * knows nothing of calls. Not thread-safe: its call's lock guards it.
 *
 * <p>A retry is paid for when its backoff begins, and a hedge when it goes out. A call that is only
 * observed goes on as grpc-java's own retry would, while the reason says what the library would do.
 */
public final class Decider {
  /**
   * How an attempt failed.
   *
   * @param pushback as {@link RetryHeaders#pushback} reads it
   * @param verdict the one in its trailers, if any
   * @param timedOut whether this call's per-attempt timeout ended it
   */
  public record Failure(
      Status.Code code,
      long pushback,
      @Nullable Verdict verdict,
      boolean timedOut,
      boolean shutdown) {
    boolean hit(Limit limit) {
      return verdict != null && verdict.limit() == limit;
    }

    boolean neverStarted() {
      return verdict != null && verdict.stage() == Verdict.Stage.NOT_STARTED;
    }
  }

  /**
   * The state of the call.
   *
   * @param remaining the time until its deadline
   * @param retriedElsewhere whether another hop or the channel has retried the request
   */
  public record Situation(
      int attempts, boolean committed, boolean retriedElsewhere, long remaining, long now) {}

  /** What the call does next. */
  public enum Next {
    /** Sends another attempt after the delay. */
    ATTEMPT,
    /** Sends none, but waits for any that are still out. */
    WAIT,
    /** Ends with this failure. */
    END
  }

  public record Decision(Reason reason, Next next, long delayNanos, int attempt, boolean hedge)
      implements RetryDecision {
    @Override
    public Duration delay() {
      return Duration.ofNanos(delayNanos);
    }
  }

  private final Rules rules;
  private final Tokens tokens;
  private final @Nullable Throttle throttle;
  private final Latencies latency;
  private final long minimum;
  private final boolean enforced;
  private int backoffs;
  private boolean toldToStop;
  private boolean gaveUp;
  private boolean shortDeadline;

  public Decider(
      Rules rules,
      Tokens tokens,
      @Nullable Throttle throttle,
      Latencies latency,
      long minimum,
      boolean enforced) {
    this.rules = rules;
    this.tokens = tokens;
    this.throttle = throttle;
    this.latency = latency;
    this.minimum = minimum;
    this.enforced = enforced;
  }

  /**
   * Returns a new record of one method's latency. One slow success is no reason to refuse a retry.
   */
  public static Latencies newLatencies() {
    return new Latencies(16, 3, TimeUnit.SECONDS.toNanos(10));
  }

  /** Learns how long a successful unary attempt took. */
  public void succeeded(long took, long now) {
    latency.record(took, now);
  }

  /** Returns the limit on one attempt, which a call that is only observed does not have. */
  public long attemptTimeout() {
    return enforced ? rules.attemptTimeout() : Nanos.NONE;
  }

  /** Returns whether the last failure stands because attempts or their allowance ran out. */
  public boolean gaveUp() {
    return gaveUp;
  }

  public Decision afterFailure(Failure failure, Situation call, double random) {
    gaveUp = false;
    boolean listed = failure.timedOut || rules.codes().contains(failure.code);
    if (call.remaining <= 0 || call.committed || failure.shutdown) {
      Reason reason =
          call.remaining <= 0
              ? Reason.CANNOT_FINISH
              : failure.shutdown
                  ? Reason.CHANNEL_SHUTDOWN
                  : listed ? Reason.COMMITTED : Reason.NOT_RETRYABLE;
      return decision(reason, failure.shutdown && !call.committed ? Next.WAIT : Next.END, 0, call);
    }
    toldToStop |= failure.pushback == RetryHeaders.STOP;
    shortDeadline = failure.hit(Limit.MINIMUM) || failure.hit(Limit.INHERITED);
    boolean counts =
        (listed || failure.pushback == RetryHeaders.STOP) && !(enforced && shortDeadline);
    boolean open = throttle == null || (counts ? throttle.onFailure() : throttle.isOpen());
    long delay = delayAfter(failure, random);

    Reason reason;
    if (!listed) {
      reason = Reason.NOT_RETRYABLE;
    } else if (failure.hit(Limit.MINIMUM)) {
      reason = Reason.CANNOT_FINISH;
    } else {
      boolean workedTwice = rules.hedges() || failure.code == Status.Code.DEADLINE_EXCEEDED;
      reason = check(call, delay, open, workedTwice, !rules.hedges());
    }
    if (!enforced) {
      return asNative(reason, listed, open || !counts, failure, delay, call);
    }
    gaveUp = !shortDeadline && ranOut(reason);
    // That a server would not start a late hedge says nothing of the attempts that it has started.
    boolean othersMayWin = listed || failure.neverStarted();
    Next next = reason == Reason.ALLOWED ? Next.ATTEMPT : othersMayWin ? Next.WAIT : Next.END;
    return decision(reason, next, delay, call);
  }

  /** Decides on the attempt whose backoff or hedging delay is over. */
  public Decision whenDue(Situation call) {
    if (!rules.hedges()) {
      // The timer may have been late.
      boolean fits = fits(call, 0) || !enforced;
      return decision(
          fits ? Reason.ALLOWED : Reason.CANNOT_FINISH, fits ? Next.ATTEMPT : Next.WAIT, 0, call);
    }
    boolean open = throttle == null || throttle.isOpen();
    Reason reason = check(call, 0, open, true, true);
    gaveUp = enforced && !shortDeadline && ranOut(reason);
    boolean goes = enforced ? reason == Reason.ALLOWED : open && mayFollow(call);
    return decision(reason, goes ? Next.ATTEMPT : Next.WAIT, 0, call);
  }

  private Reason check(Situation call, long delay, boolean open, boolean workedTwice, boolean pay) {
    if (!mayFollow(call)) {
      return toldToStop ? Reason.PUSHBACK : Reason.ATTEMPTS_EXHAUSTED;
    }
    if (!fits(call, delay)) {
      return Reason.CANNOT_FINISH;
    }
    if (call.retriedElsewhere) {
      return Reason.ALREADY_RETRIED;
    }
    if (!open) {
      return Reason.THROTTLED;
    }
    double cost = workedTwice ? tokens.settings().hedgeCost() : tokens.settings().retryCost();
    boolean paid = pay ? tokens.trySpend(cost, call.now) : tokens.canSpend(cost, call.now);
    return paid ? Reason.ALLOWED : Reason.RETRY_BUDGET;
  }

  private static boolean ranOut(Reason reason) {
    return reason == Reason.ATTEMPTS_EXHAUSTED
        || reason == Reason.RETRY_BUDGET
        || reason == Reason.THROTTLED;
  }

  private boolean mayFollow(Situation call) {
    return !toldToStop && call.attempts < rules.maxAttempts();
  }

  private boolean fits(Situation call, long delay) {
    long left = call.remaining - delay;
    return left > 0 && left >= Math.max(minimum, latency.quantile(0.5, call.now));
  }

  private long delayAfter(Failure failure, double random) {
    if (failure.pushback >= 0) {
      backoffs = 0;
      return failure.pushback;
    }
    return rules.backoff(backoffs++, random);
  }

  /** Native retry lets a pushback revive a fatal code, and native hedging does not wait for one. */
  private Decision asNative(
      Reason reason, boolean listed, boolean open, Failure failure, long delay, Situation call) {
    boolean retryable = listed || (!rules.hedges() && failure.pushback >= 0);
    Next next = !retryable || !open ? Next.END : mayFollow(call) ? Next.ATTEMPT : Next.WAIT;
    return decision(reason, next, rules.hedges() ? 0 : Math.min(delay, call.remaining), call);
  }

  private Decision decision(Reason reason, Next next, long delay, Situation call) {
    return new Decision(reason, next, delay, call.attempts + 1, rules.hedges());
  }
}
