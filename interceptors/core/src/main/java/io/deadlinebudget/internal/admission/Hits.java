package io.deadlinebudget.internal.admission;

/**
 * Compares the answers under a limit with those without one, which are mostly hits. A limit sheds
 * hits along with other calls, so far beyond capacity it answers fewer. Not thread-safe.
 */
final class Hits {
  private static final int FEWEST_CALLS = 256;

  /** Older calls count half as much once there are this many. */
  private static final int MOST_CALLS = 4096;

  private final Suspicion cause;
  private double arrivals;
  private double answers;
  private double hits;

  Hits(Suspicion cause) {
    this.cause = cause;
  }

  void arrived() {
    if (++arrivals > MOST_CALLS) {
      arrivals /= 2;
      answers /= 2;
      hits /= 2;
    }
  }

  void answered(long latency, double meanLatency) {
    answers++;
    hits += latency < Meter.HIT * meanLatency ? 1 : 0;
  }

  /** Returns whether the answers are under that share of those with no limit, beyond chance. */
  boolean outnumberAnswers(double tolerance) {
    if (arrivals < FEWEST_CALLS) {
      return false;
    }
    double anyway = cause.answeredAnyway(cause.hasHits() ? hits / Math.max(1, answers) : 0);
    double error = Math.sqrt(Math.max(0, anyway * (1 - anyway)) / Math.max(1, answers));
    return answers / arrivals < tolerance * anyway - 2 * error;
  }
}
