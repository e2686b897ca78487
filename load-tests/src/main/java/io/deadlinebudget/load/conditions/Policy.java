package io.deadlinebudget.load.conditions;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The retries or hedges that an application asks for on UNAVAILABLE. Each contender that can retry
 * carries it out in its own way. Every layer retries, but only the last one hedges.
 *
 * @param delay the first backoff, which doubles, or the time between hedges
 * @param attemptTimeout how long an attempt may take, for the contenders that can limit it
 */
public record Policy(
    boolean hedged, int attempts, Duration delay, @Nullable Duration attemptTimeout) {
  public static final Policy NONE = retries(1, 0);

  public static Policy retries(int attempts, int backoffMillis) {
    return new Policy(false, attempts, Duration.ofMillis(backoffMillis), null);
  }

  public static Policy hedges(int attempts, int delayMillis) {
    return new Policy(true, attempts, Duration.ofMillis(delayMillis), null);
  }

  public Policy withAttemptTimeout(int millis) {
    return new Policy(hedged, attempts, delay, Duration.ofMillis(millis));
  }
}
