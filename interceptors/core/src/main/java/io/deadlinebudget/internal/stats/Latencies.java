package io.deadlinebudget.internal.stats;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The latest latencies of one thing, each of which expires, and estimates from them. It is handed
 * the time. Any thread may call it, and none takes a lock: a race can only pair a sample with the
 * age of the one that it replaces.
 */
public final class Latencies {
  private final int fewest;
  private final long lifetime;
  private final AtomicInteger recorded = new AtomicInteger();
  private final AtomicLongArray takenAt;

  /** Zero marks an empty slot. */
  private final AtomicLongArray latencies;

  /**
   * Keeps {@code most} samples, each for {@code lifetime}, and estimates from {@code fewest} or
   * more.
   */
  public Latencies(int most, int fewest, long lifetime) {
    this.fewest = fewest;
    this.lifetime = lifetime;
    this.takenAt = new AtomicLongArray(most);
    this.latencies = new AtomicLongArray(most);
  }

  public void record(long latency, long now) {
    int slot = Math.floorMod(recorded.getAndIncrement(), latencies.length());
    latencies.lazySet(slot, Math.max(1, latency));
    takenAt.lazySet(slot, now);
  }

  /** Returns that quantile, or zero if too little is known. It sorts, so keep it off hot paths. */
  public long quantile(double fraction, long now) {
    long[] fresh = new long[latencies.length()];
    int count = 0;
    for (int slot = 0; slot < fresh.length; slot++) {
      long latency = latencies.get(slot);
      if (latency > 0 && now - takenAt.get(slot) < lifetime) {
        fresh[count++] = latency;
      }
    }
    Arrays.sort(fresh, 0, count);
    return count < fewest ? 0 : fresh[(int) (fraction * (count - 1))];
  }

  /** Forgets every sample. */
  public void clear() {
    for (int slot = 0; slot < latencies.length(); slot++) {
      latencies.lazySet(slot, 0);
    }
  }
}
