package io.deadlinebudget.check.advice;

import java.time.Duration;
import java.util.Arrays;

/**
 * Counts times in buckets that are 4% apart, from a microsecond to several hours. It keeps every
 * sample of a run, where the library's own estimator keeps only recent ones. Not thread-safe.
 */
final class Histogram {
  private static final double FIRST_EDGE_NANOS = 1000;
  private static final double GROWTH = 1.04;
  private static final int BUCKETS = 600;

  private final long[] counts = new long[BUCKETS];
  private long count;
  private long maxNanos;

  void add(long nanos) {
    counts[bucketOf(nanos)]++;
    count++;
    maxNanos = Math.max(maxNanos, nanos);
  }

  long count() {
    return count;
  }

  /** Returns a time that this share of the samples did not exceed; zero if there are none. */
  Duration quantile(double share) {
    long seen = 0;
    for (int bucket = 0; bucket < BUCKETS - 1; bucket++) {
      seen += counts[bucket];
      if (seen >= share * count) {
        long edge = (long) (FIRST_EDGE_NANOS * Math.pow(GROWTH, bucket));
        return Duration.ofNanos(Math.min(edge, maxNanos));
      }
    }
    return Duration.ofNanos(maxNanos);
  }

  /** Counts the samples above a time. Those in its own bucket count, unless none can be above. */
  long countAbove(Duration time) {
    long nanos = time.toNanos();
    return nanos >= maxNanos ? 0 : Arrays.stream(counts, bucketOf(nanos), BUCKETS).sum();
  }

  /** Counts the samples below a time. Those in its own bucket count. */
  long countBelow(Duration time) {
    return Arrays.stream(counts, 0, bucketOf(time.toNanos()) + 1).sum();
  }

  private static int bucketOf(long nanos) {
    double steps = Math.log(Math.max(1, nanos / FIRST_EDGE_NANOS)) / Math.log(GROWTH);
    return (int) Math.min(BUCKETS - 1, Math.ceil(steps));
  }
}
