package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.Durations;
import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The {@code hedgingPolicy} of a service config entry. Immutable. */
public final class HedgingPolicy {
  private final int maxAttempts;
  private final Duration hedgingDelay;
  private final Set<Status.Code> nonFatalCodes;

  HedgingPolicy(int maxAttempts, Duration hedgingDelay, Set<Status.Code> nonFatalCodes) {
    this.maxAttempts = maxAttempts;
    this.hedgingDelay = hedgingDelay;
    this.nonFatalCodes = nonFatalCodes;
  }

  /** The most attempts, the first included: from 2 to {@link ServiceConfig#attemptCeiling()}. */
  public int maxAttempts() {
    return maxAttempts;
  }

  /** The wait between attempts. Zero, the default, sends them all at once. */
  public Duration hedgingDelay() {
    return hedgingDelay;
  }

  /** The codes with which an attempt may fail while the others go on. Empty by default. */
  public Set<Status.Code> nonFatalCodes() {
    return nonFatalCodes;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HedgingPolicy that
        && maxAttempts == that.maxAttempts
        && hedgingDelay.equals(that.hedgingDelay)
        && nonFatalCodes.equals(that.nonFatalCodes);
  }

  @Override
  public int hashCode() {
    return Objects.hash(maxAttempts, hedgingDelay, nonFatalCodes);
  }

  @Override
  public String toString() {
    return ("up to "
            + maxAttempts
            + " attempts hedged "
            + Durations.formatInSeconds(hedgingDelay)
            + " apart")
        + (", non-fatal " + nonFatalCodes);
  }
}
