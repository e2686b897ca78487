package io.deadlinebudget.internal.retry;

import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.RetryDecision.Reason;
import java.time.Duration;

/**
 * Whether a call gets another attempt.
 *
 * @param reason what the library decides, even for a call that is only observed
 * @param next what the call does
 */
public record Decision(Reason reason, Next next, long delayNanos, int attempt, boolean hedge)
    implements RetryDecision {

  /** What the call does next. */
  public enum Next {
    /** Sends another attempt after the delay. */
    ATTEMPT,
    /** Sends none yet, and asks again after the delay. */
    POSTPONE,
    /** Sends none, but waits for any that are still out. */
    WAIT,
    /** Ends with this failure. */
    END
  }

  @Override
  public Duration delay() {
    return Duration.ofNanos(delayNanos);
  }
}
