package io.deadlinebudget.internal.admission;

import java.util.Arrays;

/**
 * Counts how many more calls would have been answered with no limit. Not thread-safe.
 *
 * <p>Overload does not always end in collapse. A cache answers its hits whatever the backlog, and
 * on shared cores the short calls finish while the long ones are cut off at their deadlines. A
 * limit cannot tell those calls from the others, and sheds them too. So the calls under the limit
 * are used to estimate how many would fit if every call were cut off at the same cost.
 */
final class Regret {
  private static final int CALLS_KEPT = 512;
  private static final int CALLS_AN_ESTIMATE = 32;

  /** Each estimate makes the earlier calls count this much less, to follow a change of load. */
  private static final double DECAY = 0.875;

  /** A limit that admits more than this share of the calls has too little effect to measure. */
  private static final double NEARLY_ALL = 0.9;

  /** Fewer calls than this can be chance, and more still where many would survive. */
  private static final int FEWEST_CALLS = 16;

  private static final int MORE_IF_ALL_SURVIVE = 24;

  /** A limit may cost the calls that arrive in this share of the patience. */
  static final double AFFORDABLE = 0.25;

  private final Suspicion cause;
  private final double[] costs = new double[CALLS_KEPT];
  private long recorded;
  private double arrivals;
  private double admitted;
  private double answers;
  private double misses;
  private double chanceWithoutALimit;
  private double calls;

  Regret(Suspicion cause) {
    this.cause = cause;
    this.chanceWithoutALimit = cause.hasHits() ? cause.worthOfAHit() * cause.hitShare() : 0;
  }

  void arrived() {
    arrivals += recorded > 0 ? 1 : 0;
  }

  /** A waiter was shed, or ran out of time. */
  void refused() {
    calls += chanceWithoutALimit;
  }

  /** A call that the limit admitted has ended, while that many others wait. */
  void ended(boolean inTime, int waiting) {
    // Doing well earns no more credit than the waiters could use up, or it would hide a change.
    double least = Math.min(calls, -waiting * chanceWithoutALimit);
    calls = Math.max(least, calls + chanceWithoutALimit - (inTime ? 1 : 0));
  }

  /** Until a limit is proven, a refused call is taken to have had the chance of an admitted one. */
  void learnFromTrial(boolean inTime) {
    answers += inTime ? 1 : 0;
    misses += inTime ? 0 : 1;
    if (!cause.hasHits() && !cause.firstCome() && cause.hasCollapsed()) {
      chanceWithoutALimit = Math.min(cause.answeredShare(), answers / (answers + misses));
    }
  }

  /**
   * Learns from a call under a proven limit.
   *
   * @param cost its latency over the calls in flight, which does not move with the limit
   * @param costsVary whether the calls differ enough for the short ones to survive
   */
  void learnCost(double cost, boolean costsVary) {
    costs[(int) (recorded++ % CALLS_KEPT)] = cost;
    admitted++;
    if (recorded % CALLS_AN_ESTIMATE == 0) {
      boolean firstComeBesideHits = cause.hasHits() && cause.firstCome();
      estimate(costsVary && !firstComeBesideHits && admitted < NEARLY_ALL * arrivals);
      admitted *= DECAY;
      arrivals *= DECAY;
    }
  }

  boolean isTooGreat() {
    return calls
        > Math.max(
            FEWEST_CALLS + MORE_IF_ALL_SURVIVE * chanceWithoutALimit,
            AFFORDABLE * cause.arrivalRate() * cause.patience());
  }

  private void estimate(boolean shortCallsSurvive) {
    double[] sorted = Arrays.copyOf(costs, (int) Math.min(recorded, CALLS_KEPT));
    Arrays.sort(sorted);
    double total = Arrays.stream(sorted).sum();
    double capacity = total * admitted / Math.max(admitted, arrivals);
    int hits = 0;
    int survivors = 0;
    for (double cost : sorted) {
      if (cost * (sorted.length - survivors) > capacity) {
        break;
      }
      capacity -= cost;
      survivors++;
      hits += cause.hasHits() && cost < Meter.HIT * total / sorted.length ? 1 : 0;
    }
    double others = Math.min((double) (survivors - hits) / sorted.length, cause.answeredShare());
    chanceWithoutALimit =
        cause.worthOfAHit() * hits / sorted.length + (shortCallsSurvive ? others : 0);
  }
}
