package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Arrays;

/**
 * The recent service times of one method, which say how long its next call needs. Not thread-safe.
 *
 * <p>An estimate that refuses every call would never be corrected, so samples expire, and a method
 * that has started nothing for a while gets a probe: one call that runs whatever the estimate says.
 */
final class ServiceTimes {
  private static final int MOST_SAMPLES = 64;
  private static final int FEWEST_SAMPLES = 16;
  private static final int SORT_EVERY = 8;
  private static final long LIFETIME = SECONDS.toNanos(30);
  private static final long PROBE_AFTER = MILLISECONDS.toNanos(250);

  private final long[] samples = new long[MOST_SAMPLES];
  private final long[] takenAt = new long[MOST_SAMPLES];
  private final long[] sorted = new long[MOST_SAMPLES];
  private int next;
  private int count;
  private int sortedCount;
  private int changes;
  private long lastStart;
  private long lastProbe;
  private boolean probed;
  private boolean probing;

  /** Returns that quantile of the samples, or zero while there are too few to tell. */
  long quantile(double fraction, long now) {
    while (count > 0 && now - takenAt[index(count)] > LIFETIME) {
      count--;
      changes++;
    }
    if (count < FEWEST_SAMPLES) {
      return 0;
    }
    if (changes >= SORT_EVERY) {
      for (int i = 0; i < count; i++) {
        sorted[i] = samples[index(i + 1)];
      }
      Arrays.sort(sorted, 0, count);
      sortedCount = count;
      changes = 0;
    }
    return sorted[(int) (fraction * (sortedCount - 1))];
  }

  /**
   * With permits to spare, the method's other calls do not put a probe off: they may be unlike it.
   */
  boolean wantsProbe(boolean permitsToSpare, long now) {
    return !probing
        && (now - lastStart >= PROBE_AFTER
            || (permitsToSpare && (!probed || now - lastProbe >= PROBE_AFTER)));
  }

  void started(boolean probe, long now) {
    lastStart = now;
    if (probe) {
      probing = true;
      probed = true;
      lastProbe = now;
    }
  }

  void probeEnded() {
    probing = false;
  }

  void add(long serviceTime, long now) {
    samples[next] = serviceTime;
    takenAt[next] = now;
    next = (next + 1) % MOST_SAMPLES;
    count = Math.min(count + 1, MOST_SAMPLES);
    changes = Math.min(changes + 1, SORT_EVERY);
  }

  void clear() {
    count = 0;
  }

  private int index(int back) {
    return Math.floorMod(next - back, MOST_SAMPLES);
  }
}
