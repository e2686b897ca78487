package io.deadlinebudget.policy;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The part of its budget that a service keeps for its fallback and its response. It is fixed once
 * for each inbound call, and every downstream call ends that much before the deadline. Immutable.
 */
public final class Reserve {
  private static final Reserve NONE = new Reserve(0, Duration.ZERO, Duration.ZERO);

  final double fraction;
  final Duration atLeast;
  final Duration atMost;

  // The same bounds, converted once and not for each call.
  private final long leastNanos;
  private final long mostNanos;

  private Reserve(double fraction, Duration atLeast, Duration atMost) {
    this.fraction = fraction;
    this.atLeast = atLeast;
    this.atMost = atMost;
    this.leastNanos = NANOSECONDS.convert(atLeast);
    this.mostNanos = NANOSECONDS.convert(atMost);
  }

  /**
   * Keeps a fraction of the budget received, but at least 1 ms and at most 1 s. A service's default
   * is {@code fraction(0.10)}.
   */
  public static Reserve fraction(double fraction) {
    return fraction(fraction, Duration.ofMillis(1), Duration.ofSeconds(1));
  }

  /** Keeps a fraction of the budget received, within the given bounds. */
  public static Reserve fraction(double fraction, Duration atLeast, Duration atMost) {
    Checks.require(
        fraction > 0 && fraction < 1, "reserve fraction", "more than 0 and less than 1", fraction);
    Checks.positive("reserve's lower bound", atLeast);
    Checks.require(
        atMost.compareTo(atLeast) >= 0, "reserve's upper bound", "at least " + atLeast, atMost);
    return new Reserve(fraction, atLeast, atMost);
  }

  /** Keeps the same time from every budget. A call that receives less can call nothing. */
  public static Reserve fixed(Duration amount) {
    return new Reserve(0, Checks.positive("fixed reserve", amount), amount);
  }

  /** Keeps nothing, so that a late downstream call leaves no time to answer. */
  public static Reserve none() {
    return NONE;
  }

  /** Returns the time kept from {@code budget}: never negative, and never more than all of it. */
  public Duration of(Duration budget) {
    long whole = Math.max(0, NANOSECONDS.convert(budget));
    long share = Math.max(Math.round(whole * fraction), leastNanos);
    return Duration.ofNanos(Math.min(whole, Math.min(share, mostNanos)));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Reserve that
        && fraction == that.fraction
        && atLeast.equals(that.atLeast)
        && atMost.equals(that.atMost);
  }

  @Override
  public int hashCode() {
    return Objects.hash(fraction, atLeast, atMost);
  }

  @Override
  public String toString() {
    return "Reserve[fraction=%s, atLeast=%s, atMost=%s]".formatted(fraction, atLeast, atMost);
  }
}
