package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.stats.Latencies;
import org.jspecify.annotations.Nullable;

/**
 * What is normal for one method across all replicas: how long it takes, and how often it shows each
 * symptom. Replicas are judged against this, so a method that is slow or unreliable everywhere
 * makes none of them look sick. Not thread-safe: the lock of its {@link Steering} guards it.
 */
@SuppressWarnings("EnumOrdinal") // An array by symptom spares every call the boxing of a map.
final class MethodStats {
  /** Differences below this come from thread scheduling and network distance, not from sickness. */
  static final long JITTER = MILLISECONDS.toNanos(2);

  private static final int SAMPLES = 64;
  private static final int FEWEST_SAMPLES = 3;
  private static final int FEWEST_STREAMS = 32;
  private static final long SAMPLE_LIFETIME = SECONDS.toNanos(60);

  /** Quantiles cost a sort, so after the first few they are worked out once in so many answers. */
  private static final int ANSWERS_PER_REFRESH = 16;

  /** And no more often than this, however fast the answers come. */
  private static final long REFRESH_GAP = MILLISECONDS.toNanos(20);

  /** Just below the median, so that it is the quicker one's latency if one of two is slow. */
  private static final double USUAL_QUANTILE = 0.4;

  private static final double HIGH_QUANTILE = 0.9;

  /**
   * An answer is due at this multiple of the usual latency, and overdue at that of the high one.
   */
  private static final double DUE_FACTOR = 1.25;

  /** An answer is slow if it takes this many times as long as its peers. */
  private static final double SLOW_FACTOR = 2;

  /**
   * The bounds of "slow", as multiples of the usual latency. The upper one is needed because a slow
   * replica's own answers raise the high quantile.
   */
  private static final double NEVER_SLOW_BELOW = 3;

  private static final double ALWAYS_SLOW_ABOVE = 6;

  /** A symptom's rate reflects about this many of the latest attempts. */
  private static final int RATE_WINDOW = 100;

  /** A new method is taken to have had so many good attempts, so its first symptoms stand out. */
  private static final int ASSUMED_SUCCESSES = 30;

  /** No symptom counts as rarer than this, so that a single one never condemns a replica. */
  private static final double LOWEST_RATE = 0.005;

  /** A call is near its timeout once it has used this share of the time that it had to spare. */
  private static final double NEAR_TIMEOUT_SHARE = 1.0 / 3;

  /** A call with a distant deadline or none is taken to have this much to spare, or its latency. */
  private static final long MOST_SPARE_TIME = SECONDS.toNanos(3);

  /** Whether its latency says anything: a stream may be quiet for as long as its two ends like. */
  final boolean unary;

  private final Latencies latencies = new Latencies(SAMPLES, FEWEST_SAMPLES, SAMPLE_LIFETIME);
  private final double[] symptomRates = new double[Symptom.values().length];
  private int window = ASSUMED_SUCCESSES;
  private long answers;
  private long refreshedAfter;
  private long refreshedAt;
  private long previousLatency;

  /** The two quantiles, which are zero until enough answers have come. */
  private long usual;

  private long high;

  /** The same, without any rise that steering may have caused by loading the healthy replicas. */
  private long unsteeredUsual;

  private long unsteeredHigh;

  MethodStats(boolean unary) {
    this.unary = unary;
  }

  /** Learns from a success. {@code steering} says that a suspect has lately lost its turn. */
  void recordLatency(long latency, boolean steering, long now) {
    latencies.record(latency, now);
    previousLatency = latency;
    boolean stale =
        ++answers >= refreshedAfter + ANSWERS_PER_REFRESH && now - refreshedAt >= REFRESH_GAP;
    if (answers <= ANSWERS_PER_REFRESH || stale) {
      refresh(steering, now);
    }
  }

  private void refresh(boolean steering, long now) {
    refreshedAfter = answers;
    refreshedAt = now;
    long estimate = latencies.quantile(USUAL_QUANTILE, now);
    if (estimate > 0) {
      boolean mayRise = !steering || answers <= SAMPLES || usual == 0;
      usual = estimate;
      high = latencies.quantile(HIGH_QUANTILE, now);
      unsteeredUsual = mayRise ? usual : Math.min(unsteeredUsual, usual);
      unsteeredHigh = mayRise ? high : Math.min(unsteeredHigh, high);
    }
  }

  /** Learns from an attempt, which showed {@code symptom} or, if that is null, went well. */
  void recordOutcome(@Nullable Symptom symptom) {
    window = Math.min(RATE_WINDOW, window + 1);
    for (int i = 0; i < symptomRates.length; i++) {
      double shown = symptom != null && symptom.ordinal() == i ? 1 : 0;
      symptomRates[i] += (shown - symptomRates[i]) / window;
    }
  }

  /** Returns the share of this method's attempts that show {@code symptom} on a normal replica. */
  double rateOf(Symptom symptom) {
    return Math.max(LOWEST_RATE, symptomRates[symptom.ordinal()]);
  }

  /**
   * Returns whether a call that is given up at this age should have had its answer. A stream may be
   * waiting for an event or for its own upload, so it counts only if its method has shown, over
   * many streams, that the first response always takes about the same time.
   */
  boolean isMissingItsAnswer(long age) {
    if (unary) {
      return usual > 0 && age > DUE_FACTOR * usual + JITTER;
    }
    boolean predictable = answers >= FEWEST_STREAMS && high <= NEVER_SLOW_BELOW * usual + JITTER;
    return predictable && isOverdue(age);
  }

  /** Returns whether nearly all calls have been answered at this age. */
  boolean isOverdue(long age) {
    return usual > 0 && age > DUE_FACTOR * high + JITTER;
  }

  /** Asks the previous answer too, which shows a slowdown of all replicas before the quantiles. */
  boolean isSlow(long latency) {
    return isUnusual(latency) && latency > SLOW_FACTOR * previousLatency;
  }

  /** Returns whether a unary call's latency lies far beyond the method's quantiles. */
  boolean isUnusual(long latency) {
    double bounded =
        Math.max(NEVER_SLOW_BELOW * usual, Math.min(SLOW_FACTOR * high, ALWAYS_SLOW_ABOVE * usual));
    return unary && usual > 0 && latency > bounded + JITTER;
  }

  /** Returns the part of a latency that the method's own spread does not explain. */
  long excess(long latency) {
    return usual == 0 ? 0 : latency - unsteeredHigh;
  }

  /** Returns whether a call was delayed to so near its timeout that a longer queue endangers it. */
  boolean isNearTimeout(long latency, long timeout) {
    long spare = Math.min(timeout - unsteeredUsual, Math.max(MOST_SPARE_TIME, unsteeredUsual));
    return excess(latency) > 0
        && spare > 0
        && latency > unsteeredUsual + NEAR_TIMEOUT_SHARE * spare;
  }
}
