package io.deadlinebudget.internal.retry;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The typical latency of one method's recent successes: the median of the last few, each of which
 * expires. It is handed the time. Lock-free; a race can pair a sample with its predecessor's age.
 */
final class Latency {
  private static final int SAMPLES = 16;

  /** One slow success, such as a cold start, is no reason to refuse a retry. */
  private static final int FEWEST = 3;

  private static final long LIFETIME = TimeUnit.SECONDS.toNanos(10);

  private final AtomicInteger recorded = new AtomicInteger();
  private final AtomicLongArray takenAt = new AtomicLongArray(SAMPLES);

  /** Zero marks an empty slot. */
  private final AtomicLongArray latencies = new AtomicLongArray(SAMPLES);

  void record(long latency, long now) {
    int slot = Math.floorMod(recorded.getAndIncrement(), SAMPLES);
    latencies.lazySet(slot, Math.max(1, latency));
    takenAt.lazySet(slot, now);
  }

  /** Returns the estimate, or zero if too little is known. */
  long typical(long now) {
    long[] fresh = new long[SAMPLES];
    int count = 0;
    for (int slot = 0; slot < SAMPLES; slot++) {
      long latency = latencies.get(slot);
      if (latency > 0 && now - takenAt.get(slot) < LIFETIME) {
        fresh[count++] = latency;
      }
    }
    Arrays.sort(fresh, 0, count);
    return count < FEWEST ? 0 : fresh[(count - 1) / 2];
  }
}
