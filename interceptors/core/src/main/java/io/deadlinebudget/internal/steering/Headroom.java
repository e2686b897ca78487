package io.deadlinebudget.internal.steering;

/**
 * Whether a replica has room for calls beyond its own turns, as its latest unary calls tell. In a
 * fleet with little to spare, moving all of a sick replica's calls would make every call late. Not
 * thread-safe: the lock of its {@link Steering} guards it.
 */
final class Headroom {
  /** {@link #nearTimeoutRate} reflects about this many of the latest calls. */
  private static final int WINDOW = 8;

  /** A replica is full once this share of its calls come near their timeouts. */
  private static final double FULL_RATE = 0.35;

  private double nearTimeoutRate;
  private long latestExcess;
  private long previousExcess;

  void record(Attempt<?> attempt, long latency) {
    double near = attempt.method.isNearTimeout(latency, attempt.timeout) ? 1 : 0;
    nearTimeoutRate += (near - nearTimeoutRate) / WINDOW;
    previousExcess = latestExcess;
    latestExcess = attempt.method.excess(latency);
  }

  /** Returns whether deadlines are safe, and calls queue for less than {@code tolerance}. */
  boolean allows(double tolerance) {
    // A queue delays every call, whereas one late answer may just have been a long call.
    long queueing = Math.min(latestExcess, previousExcess);
    return nearTimeoutRate <= FULL_RATE && queueing < tolerance;
  }
}
