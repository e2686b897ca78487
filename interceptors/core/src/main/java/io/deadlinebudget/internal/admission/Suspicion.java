package io.deadlinebudget.internal.admission;

/**
 * How a method, or several together, were doing when they came to look overloaded.
 *
 * @param surged whether more calls come than on a good day, which a hung dependency does not cause
 * @param latency what a new call would take without a limit
 * @param throughput the calls, other than hits, that are known to finish in a nanosecond
 * @param usualInFlight the calls in flight on a good day, or zero if there has not been one
 * @param hitShare the share of calls that are hits, and so are answered however bad it gets
 * @param firstCome whether the other calls end in the order in which they came
 * @param answeredShare the share of calls, other than hits, that are answered in a collapse, or 1
 *     if none has been seen
 * @param budget the mean budget of the calls
 * @param patience how long a call may take before that counts as trouble
 */
record Suspicion(
    Sign sign,
    boolean surged,
    int methods,
    int inFlight,
    double latency,
    double throughput,
    double usualInFlight,
    double hitShare,
    boolean firstCome,
    double answeredShare,
    double arrivalRate,
    long budget,
    long patience) {

  enum Sign {
    /**
     * More calls come and they are slower, but that does not earn a trial. That is cause only to
     * join another's trial.
     */
    SLOWED,
    BACKLOG,
    COLLAPSE
  }

  /**
   * A queue makes latencies alike, so their spread under a high limit understates the chance in
   * them.
   */
  private static final double VARIANCE = 0.25;

  private static final double MIXED_VARIANCE = 1.0;

  /** A smaller share of quick calls is just the fast end of any spread of latencies. */
  static final double FEW_HITS = 0.05;

  /** Where calls overtake each other, as on shared cores, short ones survive beside the hits. */
  private static final double SURVIVORS_A_HIT = 1.8;

  private static final double WORTH_IN_A_TIE = 0.9;
  private static final double WORTH_IF_ALL_HIT = 1.2;

  /**
   * Returns the least that the variance of latencies, over the square of their mean, is taken as.
   */
  double leastVariance() {
    return methods > 1 ? MIXED_VARIANCE : VARIANCE;
  }

  /**
   * Returns whether it may be tried with other methods, which a first-come queue slows alike. Hits
   * need a reckoning of their own.
   */
  boolean mayShareALimit() {
    return surged && firstCome && !hasHits();
  }

  /** A slow method's own work can hide the queue, so it may join others that have shown one. */
  boolean mayJoin(Suspicion others) {
    return mayShareALimit() || (others.firstCome && sign != Sign.SLOWED && surged && !hasHits());
  }

  /**
   * Returns what a hit counts for, beside an answer under a limit. It is a little less, since in a
   * tie only a limit answers the other calls too, unless those are so few that hits matter more.
   */
  double worthOfAHit() {
    return Math.max(WORTH_IN_A_TIE, WORTH_IF_ALL_HIT * (1 + hitShare) / 2);
  }

  /** Returns whether a method that has had good days collapsed with no more calls than on those. */
  boolean mayBeAPause() {
    return sign == Sign.COLLAPSE && !surged && usualInFlight > 0;
  }

  boolean hasHits() {
    return hitShare > FEW_HITS;
  }

  /** Returns the share of calls that would survive a collapse, given the share of hits. */
  double survivors(double hits) {
    return firstCome ? hits : SURVIVORS_A_HIT * hits;
  }

  /** Returns whether {@link #answeredShare} has been measured. */
  boolean hasCollapsed() {
    return answeredShare < 1;
  }

  /** Returns for how many nanoseconds one call needs the whole bottleneck. */
  double costOfACall() {
    return throughput == 0 ? (double) budget : (1 - hitShare) / throughput;
  }

  /** Returns a copy with the figures that have been reached under a limit. */
  Suspicion with(int calls, double newLatency) {
    return new Suspicion(
        sign,
        surged,
        methods,
        calls,
        newLatency,
        calls / newLatency,
        usualInFlight,
        hitShare,
        firstCome,
        answeredShare,
        arrivalRate,
        budget,
        patience);
  }

  /** Returns the suspicion about both sets of calls together. */
  Suspicion plus(Suspicion other) {
    double rate = inFlight / latency;
    double otherRate = other.inFlight / other.latency;
    double weight = rate / (rate + otherRate);
    return new Suspicion(
        Sign.BACKLOG,
        true,
        methods + other.methods,
        inFlight + other.inFlight,
        weight * latency + (1 - weight) * other.latency,
        throughput + other.throughput,
        usualInFlight + other.usualInFlight,
        weight * hitShare + (1 - weight) * other.hitShare,
        firstCome && other.firstCome,
        (answeredShare * arrivalRate + other.answeredShare * other.arrivalRate)
            / (arrivalRate + other.arrivalRate),
        arrivalRate + other.arrivalRate,
        Math.max(budget, other.budget),
        Math.min(patience, other.patience));
  }
}
