package io.deadlinebudget.event;

import java.time.Duration;

/**
 * Whether a call gets another attempt, and why. For a hop that is not {@link Hop#enforced}, this is
 * what the library would have done. Immutable. Only the library implements this; it may gain
 * methods.
 */
public interface RetryDecision {
  /** Why another attempt does or does not go out. Later releases may add more. */
  enum Reason {
    /** Every rule holds, and the attempt is paid for. */
    ALLOWED,
    /** The policy does not list the status code. */
    NOT_RETRYABLE,
    /** The server had begun to answer, or the request had outgrown its buffer. */
    COMMITTED,
    /** The policy's {@code maxAttempts} are used up. */
    ATTEMPTS_EXHAUSTED,
    /** The server said to stop, with a negative or unreadable pushback. */
    PUSHBACK,
    /** The backoff and the time that an attempt needs do not fit in what is left. */
    CANNOT_FINISH,
    /** Another hop, or the channel's own retry, has already retried this request. */
    ALREADY_RETRIED,
    /** The service config's {@code retryThrottling} is at or below half of its tokens. */
    THROTTLED,
    /** The retry budget cannot pay for it. */
    RETRY_BUDGET,
    /** The channel has been shut down. */
    CHANNEL_SHUTDOWN
  }

  /** Returns the reason. */
  Reason reason();

  /** Returns whether the attempt goes out. */
  default boolean allowed() {
    return reason() == Reason.ALLOWED;
  }

  /** Returns the number of the attempt in question, from 2. */
  int attempt();

  /** Returns whether it is a hedge. */
  boolean hedge();

  /** Returns the backoff or pushback before it. */
  Duration delay();
}
