package io.deadlinebudget.policy;

import io.grpc.Status;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many unary handlers run at once, so that an overloaded server goes on answering in
 * time. Calls beyond the limit wait without a thread. A burst is served first-come; under lasting
 * overload the newest calls are served and the oldest are shed.
 *
 * <p>Streams, health checks and reflection are never limited. Instances are immutable and
 * thread-safe, and hold settings only: services that share one do not share a limit.
 */
public final class Admission {
  private static final int MOST = 1_000_000;
  private static final int DEFAULT_MAX_CONCURRENCY = 1000;
  private static final int DEFAULT_QUEUE_BOUND = 4096;

  private final int min;
  private final int max;
  private final int queueBound;
  private final Status.Code shedCode;

  private Admission(int min, int max, int queueBound, Status.Code shedCode) {
    this.min = min;
    this.max = max;
    this.queueBound = queueBound;
    this.shedCode = shedCode;
  }

  /**
   * Runs at most {@code limit} handlers at once. Use it when the bottleneck has a known size, such
   * as a connection pool.
   *
   * @throws IllegalArgumentException unless the limit is from 1 to 1,000,000
   */
  public static Admission concurrency(int limit) {
    check("concurrency", limit, 1);
    return new Admission(limit, limit, DEFAULT_QUEUE_BOUND, Status.Code.DEADLINE_EXCEEDED);
  }

  /** Finds the limit from service times. It starts at 20 and stays from 1 to 1,000. */
  public static Admission adaptive() {
    return new Admission(
        1, DEFAULT_MAX_CONCURRENCY, DEFAULT_QUEUE_BOUND, Status.Code.DEADLINE_EXCEEDED);
  }

  /**
   * Returns a copy whose limit adapts from {@code min} to {@code max}, in place of its present
   * limit or range. Equal values fix the limit.
   *
   * @throws IllegalArgumentException unless {@code 1 <= min <= max <= 1,000,000}
   */
  public Admission withRange(int min, int max) {
    check("min", min, 1);
    check("max", max, min);
    return new Admission(min, max, queueBound, shedCode);
  }

  /**
   * Returns a copy that lets at most that many calls wait. The default is 4,096; with zero, a call
   * that finds no free permit is shed.
   *
   * @throws IllegalArgumentException unless the bound is from 0 to 1,000,000
   */
  public Admission withQueueBound(int calls) {
    check("queue bound", calls, 0);
    return new Admission(min, max, calls, shedCode);
  }

  /**
   * Returns a copy that closes shed calls with that code. The default is {@code DEADLINE_EXCEEDED}.
   * A code that callers retry, such as {@code UNAVAILABLE}, adds load unless they have a retry
   * budget.
   *
   * @throws IllegalArgumentException if the code is {@code OK}
   */
  public Admission withShedCode(Status.Code code) {
    Objects.requireNonNull(code, "code");
    Checks.require(code != Status.Code.OK, "shed code", "any code but OK", code);
    return new Admission(min, max, queueBound, code);
  }

  /** Returns the lowest that the limit can be. */
  public int minConcurrency() {
    return min;
  }

  /** Returns the highest that the limit can be. */
  public int maxConcurrency() {
    return max;
  }

  /** Returns how many calls may wait. */
  public int queueBound() {
    return queueBound;
  }

  /** Returns the code that shed calls are closed with. */
  public Status.Code shedCode() {
    return shedCode;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Admission that
        && min == that.min
        && max == that.max
        && queueBound == that.queueBound
        && shedCode == that.shedCode;
  }

  @Override
  public int hashCode() {
    return Objects.hash(min, max, queueBound, shedCode);
  }

  @Override
  public String toString() {
    String limit = min == max ? "concurrency " + min : "adaptive " + min + " to " + max;
    return "Admission[" + limit + ", queue bound " + queueBound + ", shed code " + shedCode + "]";
  }

  private static void check(String name, int value, int least) {
    Checks.require(value >= least && value <= MOST, name, "from " + least + " to " + MOST, value);
  }
}
