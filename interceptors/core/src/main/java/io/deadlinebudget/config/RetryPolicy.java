package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.Durations;
import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The {@code retryPolicy} of a service config entry. Immutable. */
public final class RetryPolicy {
  private final int maxAttempts;
  private final Duration initialBackoff;
  private final Duration maxBackoff;
  private final double backoffMultiplier;
  private final Set<Status.Code> retryableCodes;
  private final @Nullable Duration perAttemptTimeout;

  RetryPolicy(
      int maxAttempts,
      Duration initialBackoff,
      Duration maxBackoff,
      double backoffMultiplier,
      Set<Status.Code> retryableCodes,
      @Nullable Duration perAttemptTimeout) {
    this.maxAttempts = maxAttempts;
    this.initialBackoff = initialBackoff;
    this.maxBackoff = maxBackoff;
    this.backoffMultiplier = backoffMultiplier;
    this.retryableCodes = retryableCodes;
    this.perAttemptTimeout = perAttemptTimeout;
  }

  /** The most attempts, the first included: from 2 to {@link ServiceConfig#attemptCeiling()}. */
  public int maxAttempts() {
    return maxAttempts;
  }

  /** The wait before the first retry, without jitter. Positive. */
  public Duration initialBackoff() {
    return initialBackoff;
  }

  /** The longest wait before a retry, without jitter. Positive. */
  public Duration maxBackoff() {
    return maxBackoff;
  }

  /** What the backoff is multiplied by after each retry. Positive and finite. */
  public double backoffMultiplier() {
    return backoffMultiplier;
  }

  /** The codes that are retried. Empty only if there is a {@link #perAttemptTimeout()}. */
  public Set<Status.Code> retryableCodes() {
    return retryableCodes;
  }

  /** How long one attempt may go unanswered: {@code perAttemptRecvTimeout}. Positive if present. */
  public Optional<Duration> perAttemptTimeout() {
    return Optional.ofNullable(perAttemptTimeout);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RetryPolicy that
        && maxAttempts == that.maxAttempts
        && initialBackoff.equals(that.initialBackoff)
        && maxBackoff.equals(that.maxBackoff)
        && backoffMultiplier == that.backoffMultiplier
        && retryableCodes.equals(that.retryableCodes)
        && Objects.equals(perAttemptTimeout, that.perAttemptTimeout);
  }

  @Override
  public int hashCode() {
    return Objects.hash(
        maxAttempts,
        initialBackoff,
        maxBackoff,
        backoffMultiplier,
        retryableCodes,
        perAttemptTimeout);
  }

  @Override
  public String toString() {
    return ("up to " + maxAttempts + " attempts on " + retryableCodes)
        + (", backoff " + Durations.formatInSeconds(initialBackoff) + " x" + backoffMultiplier)
        + (" up to " + Durations.formatInSeconds(maxBackoff))
        + (perAttemptTimeout == null
            ? ""
            : ", " + Durations.formatInSeconds(perAttemptTimeout) + " per attempt");
  }
}
