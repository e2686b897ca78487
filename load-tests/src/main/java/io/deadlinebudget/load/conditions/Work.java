package io.deadlinebudget.load.conditions;

import java.util.random.RandomGenerator;

/**
 * What a call asks of the leaf. Service times are lognormal.
 *
 * @param sigma the standard deviation of the logarithm of a service time
 * @param slowShare the share of calls that take ten times as long
 * @param pooled whether it needs a worker of the pool; if not, it waits on a timer
 */
public record Work(double meanMillis, double sigma, double slowShare, boolean pooled) {
  private static final int SLOW_FACTOR = 10;

  public static Work millis(double mean, double sigma) {
    return new Work(mean, sigma, 0, true);
  }

  public Work withSlowShare(double share) {
    return new Work(meanMillis, sigma, share, pooled);
  }

  public Work skippingThePool() {
    return new Work(meanMillis, sigma, slowShare, false);
  }

  /** Returns the mean service time, slow calls included. */
  public double meanSeconds() {
    return meanMillis / 1e3 * (1 + slowShare * (SLOW_FACTOR - 1));
  }

  public long drawNanos(RandomGenerator random) {
    double spread = Math.exp(sigma * random.nextGaussian() - sigma * sigma / 2);
    double factor = random.nextDouble() < slowShare ? SLOW_FACTOR : 1;
    return (long) (meanMillis * 1e6 * spread * factor);
  }
}
