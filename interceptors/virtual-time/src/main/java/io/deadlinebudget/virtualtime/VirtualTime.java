package io.deadlinebudget.virtualtime;

import io.grpc.Deadline;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Time that stands still until it is advanced. Timers run on the thread that advances it, in the
 * order in which they fall due. Thread-safe.
 */
public final class VirtualTime {
  private final VirtualScheduler scheduler = new VirtualScheduler();
  private final Deadline.Ticker ticker;

  /** Starts a clock that reads zero. */
  public VirtualTime() {
    this(0);
  }

  /** Starts a clock at any reading, as {@link System#nanoTime} may. */
  public VirtualTime(long originNanos) {
    ticker =
        new Deadline.Ticker() {
          @Override
          public long nanoTime() {
            return originNanos + scheduler.now();
          }
        };
  }

  /** Returns the clock. */
  public Deadline.Ticker ticker() {
    return ticker;
  }

  /** Returns the scheduler, which runs one-off tasks only and ignores shutdown. */
  public ScheduledExecutorService scheduler() {
    return scheduler;
  }

  /** Returns a deadline on this clock, for {@code stub.withDeadline}. */
  public Deadline deadlineAfter(Duration budget) {
    return Deadline.after(TimeUnit.NANOSECONDS.convert(budget), TimeUnit.NANOSECONDS, ticker);
  }

  /** Returns how far the clock has moved. */
  public Duration elapsed() {
    return Duration.ofNanos(scheduler.now());
  }

  /** Moves the clock on, stopping at each timer on the way to run it. */
  public void advance(Duration amount) {
    if (amount.isNegative()) {
      throw new IllegalArgumentException("amount must be zero or more, but was " + amount);
    }
    long until = Math.addExact(scheduler.now(), amount.toNanos());
    while (scheduler.runNext(until)) {}
    scheduler.moveTo(until);
  }

  /** Moves the clock to the next timer and runs that one. Returns false if there is none. */
  public boolean runNextTimer() {
    return scheduler.runNext(Long.MAX_VALUE);
  }

  /** Returns the number of timers that have neither run nor been cancelled. */
  public int pendingTimers() {
    return scheduler.pending();
  }
}
