package io.deadlinebudget.load.chain;

import io.deadlinebudget.load.conditions.Conditions;
import java.util.concurrent.locks.LockSupport;

/** The time of one run. Any thread may use it once it has been started. */
final class Clock {
  private final Conditions conditions;
  private volatile long origin;
  private volatile long cpuOrigin;

  Clock(Conditions conditions) {
    this.conditions = conditions;
  }

  void start() {
    cpuOrigin = cpuNanos();
    origin = System.nanoTime();
  }

  /** Returns the nanoseconds since the start. */
  long nanos() {
    return System.nanoTime() - origin;
  }

  /** Returns the seconds since the measurement started, in which conditions give their moments. */
  double moment() {
    return nanos() / 1e9 - conditions.timing().settle();
  }

  /** Returns the share of all cores that the process has used since the start. */
  double cpuPercent() {
    return 100.0 * (cpuNanos() - cpuOrigin) / nanos() / Runtime.getRuntime().availableProcessors();
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  /** Sleeps until that many nanoseconds after the start. Java 17's own sleep is in milliseconds. */
  void sleepUntil(long nanos) {
    for (long left; (left = nanos - nanos()) > 0; ) {
      LockSupport.parkNanos(left);
    }
  }
}
