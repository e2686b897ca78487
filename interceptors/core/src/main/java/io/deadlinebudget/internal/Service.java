package io.deadlinebudget.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.policy.Reserve;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What all hops of one service share.
 *
 * @param edge whether verdicts are kept from callers
 */
public record Service(
    String name,
    Reserve reserve,
    Modes modes,
    boolean edge,
    boolean upwardStop,
    boolean downwardStop,
    Deadline.Ticker ticker,
    Threads threads,
    DoubleSupplier random,
    Events events) {

  /** The reserve of a service that sets none. */
  public static final Reserve DEFAULT_RESERVE = Reserve.fraction(0.10);

  /** Reads the clock. Only the difference between two readings means anything. */
  public long now() {
    return ticker.nanoTime();
  }

  /** Returns the reserve that is kept from {@code budget}. */
  public long reserveOf(long budget) {
    return budget == Nanos.NONE ? 0 : reserve.of(Duration.ofNanos(budget)).toNanos();
  }

  /**
   * Returns the deadline that is {@code budget} away. It is made from the parent, which had {@code
   * parentRemaining} left, since gRPC can compare only deadlines of the same clock.
   */
  public Deadline deadline(long budget, @Nullable Deadline parent, long parentRemaining) {
    return parent == null
        ? Deadline.after(budget, NANOSECONDS, ticker)
        : parent.offset(budget - parentRemaining, NANOSECONDS);
  }
}
