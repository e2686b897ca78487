package io.deadlinebudget.internal.retry;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.internal.retry.Decision.Next;
import io.deadlinebudget.internal.wire.RetryHeaders;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether one call gets another attempt. It is handed the time and the randomness, and
 * knows nothing of calls. Not thread-safe: its call's lock guards it.
 *
 * <p>The retry budget is checked at a failure, and paid when the next attempt goes out. Paying at
 * the failure would tie tokens up for whole backoffs, and a short outage would use them all. A call
 * that is only observed goes on as grpc-java's own retry would, while the reason says what the
 * library would do.
 *
 * <p>During a short outage, a retry that the budget cannot cover is postponed. The call keeps its
 * backoffs and skips the attempts between them, so it adds no load, lasts no longer than its policy
 * allows, and is saved if the backend returns in time.
 */
public final class Decider {
  /**
   * The state of the call.
   *
   * @param othersOut whether any of its attempts is still out
   * @param retriedElsewhere whether another hop or the channel has retried the request
   * @param remaining the time until its deadline
   * @param quickest the method's quickest recent success, or zero
   */
  public record Situation(
      int attempts,
      boolean committed,
      boolean othersOut,
      boolean retriedElsewhere,
      long remaining,
      long quickest,
      long now) {}

  /** About how long gRPC waits before it tries a failed connection again. */
  private static final long FIRST_RECONNECT = TimeUnit.SECONDS.toNanos(1);

  private final Rules rules;
  private final Tokens tokens;
  private final @Nullable Throttle throttle;
  private final long granted;
  private final long minimum;
  private final boolean enforced;

  private int backoffs;
  private boolean toldToStop;
  private boolean overdrew;
  private boolean shortOfTime;
  private boolean ranOut;

  /** Whether it ran out of attempts, on a failure that was neither an overload nor a timeout. */
  private boolean mayBeBadLuck;

  private boolean postponed;
  private int skipped;

  /** Why the next attempt goes out. Unless a failure comes first, it is a timed hedge. */
  private Charge charge = Charge.DUPLICATE;

  private boolean paid;

  /** Decides for a call that was {@code granted} so long, and is useless with under the minimum. */
  public Decider(
      Rules rules,
      Tokens tokens,
      @Nullable Throttle throttle,
      long granted,
      long minimum,
      boolean enforced) {
    this.rules = rules;
    this.tokens = tokens;
    this.throttle = throttle;
    this.granted = granted;
    this.minimum = minimum;
    this.enforced = enforced;
  }

  /**
   * Notes that the call ends with its last failure, and returns whether the hops above should stop
   * retrying. They should if attempts or their allowance ran out, unless the call was merely
   * unlucky on a channel whose retries save most calls.
   */
  public boolean giveUp() {
    if (!ranOut) {
      return false;
    }
    boolean mostAreSaved = tokens.outlook.gaveUp();
    return !(mayBeBadLuck && mostAreSaved);
  }

  /** Returns the charge of the attempt on which {@link #whenDue} decides next. */
  public Charge charge() {
    return charge;
  }

  public Decision afterFailure(Failure failure, Situation call, double random) {
    ranOut = false;
    boolean listed =
        failure.kind() == Failure.Kind.TIMED_OUT || rules.codes().contains(failure.code());
    if (call.remaining <= 0) {
      return decision(Reason.CANNOT_FINISH, Next.END, 0, call);
    }
    if (failure.kind() == Failure.Kind.SHUTDOWN) {
      return decision(Reason.CHANNEL_SHUTDOWN, Next.WAIT, 0, call);
    }
    if (call.committed) {
      return decision(listed ? Reason.COMMITTED : Reason.NOT_RETRYABLE, Next.END, 0, call);
    }

    boolean stop = failure.pushback() == RetryHeaders.STOP;
    toldToStop |= stop;
    shortOfTime = failure.hit(Limit.MINIMUM) || failure.hit(Limit.INHERITED);
    boolean counts = (listed || stop) && !(enforced && shortOfTime);
    boolean open = throttle == null || (counts ? throttle.onFailure() : throttle.isOpen());
    if (listed && !shortOfTime) {
      tokens.outlook.failed(call.now);
    }
    long delay = delayAfter(failure, call, random);
    // One replica's refusal says nothing of the others, whatever its code.
    boolean othersMayAnswer = listed || (rules.hedges() && failure.refused());

    Reason reason;
    if (!othersMayAnswer) {
      reason = Reason.NOT_RETRYABLE;
    } else if (failure.hit(Limit.MINIMUM) && (!rules.hedges() || cameTooLate(failure, call))) {
      reason = Reason.CANNOT_FINISH;
    } else {
      reason = checkRules(call, delay, open);
    }
    if (reason == Reason.ALLOWED && !canAfford(failure, call.now)) {
      reason = Reason.RETRY_BUDGET;
    }
    if (!enforced) {
      return asNative(reason, listed, open || !counts, failure, delay, call);
    }
    if (reason == Reason.RETRY_BUDGET && mayFollow(call) && mayPostpone(call.now)) {
      return postpone(delay, call);
    }
    noteRefusal(reason);
    mayBeBadLuck = reason == Reason.ATTEMPTS_EXHAUSTED && failure.nextCharge(false) == Charge.RETRY;
    Next next = reason == Reason.ALLOWED ? Next.ATTEMPT : othersMayAnswer ? Next.WAIT : Next.END;
    return decision(reason, next, delay, call);
  }

  /** Decides on the attempt whose backoff or hedging delay is over, and pays for it. */
  public Decision whenDue(Situation call, double random) {
    boolean open = throttle == null || throttle.isOpen();
    Reason reason;
    if (rules.hedges()) {
      reason = checkRules(call, 0, open);
    } else {
      // The rules were checked at the failure, but the timer may have been late.
      reason = fits(call, 0) || !enforced ? Reason.ALLOWED : Reason.CANNOT_FINISH;
    }
    if (reason == Reason.ALLOWED && !paid && !pay(call.now)) {
      reason = Reason.RETRY_BUDGET;
      if (enforced && mayPostpone(call.now)) {
        skipped++;
        long delay = rules.backoff(backoffs++, random);
        if (mayFollow(call) && fits(call, delay)) {
          return postpone(delay, call);
        }
      }
    }
    charge = Charge.DUPLICATE;
    paid = false;
    postponed = false;
    mayBeBadLuck = false;
    noteRefusal(reason);
    boolean goesNatively = !rules.hedges() || (open && mayFollow(call));
    boolean goes = enforced ? reason == Reason.ALLOWED : goesNatively;
    return decision(reason, goes ? Next.ATTEMPT : Next.WAIT, 0, call);
  }

  private Reason checkRules(Situation call, long delay, boolean throttleIsOpen) {
    if (!mayFollow(call)) {
      Reason spent = skipped > 0 ? Reason.RETRY_BUDGET : Reason.ATTEMPTS_EXHAUSTED;
      return toldToStop ? Reason.PUSHBACK : spent;
    }
    if (!fits(call, delay)) {
      return Reason.CANNOT_FINISH;
    }
    if (call.retriedElsewhere) {
      return Reason.ALREADY_RETRIED;
    }
    return throttleIsOpen ? Reason.ALLOWED : Reason.THROTTLED;
  }

  private boolean canAfford(Failure failure, long now) {
    charge = failure.nextCharge(rules.hedges());
    // An attempt that never left loaded nobody, so what was paid for it covers the next.
    paid |= failure.kind() == Failure.Kind.NEVER_SENT;
    // A lost connection fails all its calls at once, which no balance could cover. Paying now, and
    // not after the backoff, keeps the calls that start meanwhile from counting as funded too.
    if (!paid && failure.kind() == Failure.Kind.CUT && failure.funded() && !overdrew) {
      tokens.overdraw(charge, now);
      overdrew = true;
      paid = true;
    }
    return paid || tokens.canPay(charge, now);
  }

  /** An outage leaves the budget empty, so the calls that waited for its end may overdraw it. */
  private boolean pay(long now) {
    boolean backendIsBack = postponed && !tokens.outlook.isDown();
    return backendIsBack ? tokens.tryOverdraw(charge, now) : tokens.tryPay(charge, now);
  }

  /** Under overload, waiting would make every failure slow and only change who gets the tokens. */
  private boolean mayPostpone(long now) {
    return !rules.hedges()
        && tokens.lendsTo(charge)
        && (postponed || tokens.outlook.isBrieflyDown(now));
  }

  private Decision postpone(long delay, Situation call) {
    postponed = true;
    return decision(Reason.RETRY_BUDGET, Next.POSTPONE, delay, call);
  }

  private void noteRefusal(Reason reason) {
    ranOut =
        enforced
            && !shortOfTime
            && (reason == Reason.ATTEMPTS_EXHAUSTED
                || reason == Reason.RETRY_BUDGET
                || reason == Reason.THROTTLED);
  }

  private boolean mayFollow(Situation call) {
    return !toldToStop && call.attempts + skipped < rules.maxAttempts();
  }

  /** Returns whether a hedge was refused only for starting late, as the next would be too. */
  private boolean cameTooLate(Failure failure, Situation call) {
    return call.othersOut && failure.needed() <= granted;
  }

  private boolean fits(Situation call, long delay) {
    // A call that never had the time that others took is a quicker kind of call than they are.
    // Any other may be too, so it is held to their latency only if a vain attempt would matter.
    boolean likeOthers = call.quickest <= granted && (call.othersOut || tokens.isLow(call.now));
    long needed = Math.max(minimum, likeOthers ? call.quickest : 0);
    long left = call.remaining - delay;
    return left > 0 && left >= needed;
  }

  private long delayAfter(Failure failure, Situation call, double random) {
    if (failure.pushback() >= 0) {
      backoffs = 0;
      return failure.pushback();
    }
    if (rules.hedges()) {
      // While there is no connection, hedges that went at once would all fail in the same instant.
      long pause = Math.min(rules.hedgingDelay(), FIRST_RECONNECT);
      return failure.kind() == Failure.Kind.NEVER_SENT && fits(call, pause) ? pause : 0;
    }
    return rules.backoff(backoffs++, random);
  }

  /** Native retry lets a pushback revive a fatal code, and native hedging does not wait for one. */
  private Decision asNative(
      Reason reason, boolean listed, boolean open, Failure failure, long delay, Situation call) {
    if (reason != Reason.ALLOWED && !rules.hedges()) {
      // The library would not have sent this retry, so it neither pays nor earns.
      charge = Charge.DUPLICATE;
      paid = true;
    }
    boolean retryable = listed || (!rules.hedges() && failure.pushback() >= 0);
    Next next = !retryable || !open ? Next.END : mayFollow(call) ? Next.ATTEMPT : Next.WAIT;
    long wait = rules.hedges() && failure.pushback() >= 0 ? 0 : Math.min(delay, call.remaining);
    return decision(reason, next, wait, call);
  }

  private Decision decision(Reason reason, Next next, long delay, Situation call) {
    return new Decision(reason, next, delay, call.attempts + 1, rules.hedges());
  }
}
