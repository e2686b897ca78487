package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.LatencyCurve.Fit;

/**
 * Moves a limit to the knee of its {@link LatencyCurve}, one sample at a time. Not thread-safe.
 *
 * <p>It steps up while the knee may be above all that it has tried, down while it may be below, and
 * otherwise rests on it. As old points are forgotten it checks both sides again. Up comes first,
 * because a limit that is too high costs a little latency, and one that is too low costs answers.
 */
final class KneeSearch {
  private enum Step {
    DOWN,
    UP,
    REST
  }

  private static final double BIG_STEP = 2;
  private static final double SMALL_STEP = 1.3;

  /** A knee that fits this far above the lowest limit tried is taken to be above it. */
  private static final double INSIDE = 1.2;

  /** The relative errors that samples aim for. A small step has a small effect to detect. */
  private static final double ROUGH = 0.1;

  private static final double PRECISE = 0.045;
  private static final int MOST_CALLS = 512;
  private static final int PATIENCES_A_SAMPLE = 2;
  private static final long SHORTEST_SAMPLE = SECONDS.toNanos(1);

  /** The limit rests this many standard errors above the knee. */
  private static final double MARGIN = 0.6;

  /** The effect of a step down should be this many standard errors of its sample. */
  private static final double ERRORS_A_STEP = 6;

  /** Above this relative variance, latencies differ too much to place the knee precisely. */
  private static final double WIDE_VARIANCE = 0.7;

  /** Latency is flat if it grows by less than this factor in a climb of at least the next. */
  private static final double FLAT = 1.15;

  private static final double CLIMB = 1.6;

  /** Throughput that stays above this share of what it was has held. */
  private static final double AS_MANY = 0.7;

  private final LatencyCurve curve = new LatencyCurve();
  private final long longestSample;

  /** A big step up must not bring latency above this, if throughput turns out not to rise. */
  private final double safeLatency;

  private Step step = Step.DOWN;
  private int stepsDown;
  private int limit;
  private Sample sample;
  private final double leastVariance;
  private double variance;

  private double latency;
  private double throughput;

  /** Whether the knee has been seen between two limits, after which the steps are small. */
  private boolean bracketed;

  /** Whether the curve has been cleared on purpose, and not because the work has changed. */
  private boolean checking;

  /** The calls in flight and the latency from which the present steps up began. */
  private double callsBeforeClimb;

  private double latencyBeforeClimb;
  private boolean downFirst;
  private final double throughputBefore;
  private boolean seenCapacity;
  private boolean varies;

  /**
   * Starts from a trial that has passed, which is its first sample.
   *
   * @param downFirst whether the trial's limit is more than the method is known to have room for
   */
  KneeSearch(int limit, Sample trial, boolean downFirst, Suspicion cause) {
    this.safeLatency = cause.patience() / 2.0;
    this.leastVariance = cause.leastVariance();
    this.variance = leastVariance;
    this.downFirst = downFirst;
    this.throughputBefore = cause.throughput();
    this.limit = limit;
    this.sample = trial;
    this.longestSample = Math.max(SHORTEST_SAMPLE, PATIENCES_A_SAMPLE * cause.patience());
  }

  int limit() {
    return limit;
  }

  Sample sample() {
    return sample;
  }

  /** Returns the latency of the last complete sample. */
  double latency() {
    return latency;
  }

  double throughput() {
    return throughput;
  }

  /** Returns the latency that the present sample should not exceed, if nothing else changes. */
  double expectedLatency() {
    return curve.size() == 0
        ? Double.POSITIVE_INFINITY
        : Math.max(latency, Math.max(limit, sample.inFlight()) / throughput);
  }

  /** Returns whether its limit can be trusted not to stay below the knee. */
  boolean isPrecise() {
    return !varies && (seenCapacity || step == Step.DOWN);
  }

  boolean latenciesVary() {
    return varies;
  }

  /** Returns whether a higher limit has been seen to finish no more calls. */
  boolean hasSeenCapacity() {
    return seenCapacity;
  }

  boolean isAtKnee() {
    return step == Step.REST && bracketed;
  }

  /**
   * Takes the next step, once the sample is complete.
   *
   * @param mayLower whether a step down, which can leave the bottleneck idle, is worth its cost
   */
  void advance(int min, boolean mayLower, long now) {
    Fit fit = measure(now);
    seenCapacity = !fit.mayBeHigher() || (seenCapacity && step != Step.UP);
    boolean stillFlat =
        step == Step.UP
            && sample.inFlight() > CLIMB * callsBeforeClimb
            && latency < FLAT * latencyBeforeClimb;

    // A trial that finishes far fewer calls than came through before it is below the knee already.
    downFirst &= throughput > AS_MANY * throughputBefore;
    boolean holdsCallsBack = sample.inFlight() * SMALL_STEP > limit;
    boolean canLower = mayLower && holdsCallsBack && Math.round(fit.lowest()) > min;
    if (downFirst && step == Step.DOWN) {
      // The trial ran behind calls that expired instead of being served, so it looks too quick.
      curve.clear();
      move(Step.REST, limit, ROUGH);
    } else if (!holdsCallsBack || (downFirst && !canLower && limit > min)) {
      move(Step.REST, limit, ROUGH);
    } else if (downFirst && canLower) {
      downFirst = false;
      move(Step.DOWN, limit / BIG_STEP, ROUGH);
    } else if (fit.mayBeHigher()) {
      downFirst = false;
      boolean big = !bracketed || step == Step.UP || (curve.size() == 1 && !checking);
      move(
          Step.UP,
          Math.max(
              Math.max(fit.highest() + 1, fit.highest() * SMALL_STEP),
              big
                  ? Math.min(
                      fit.highest() * BIG_STEP,
                      stillFlat ? Double.MAX_VALUE : throughput * safeLatency)
                  : 0),
          big ? ROUGH : PRECISE);
    } else if (mayBeLower(fit) && canLower) {
      boolean big = !bracketed || stepsDown > 1;
      move(
          Step.DOWN,
          Math.min(fit.lowest() - 1, fit.lowest() / (big ? BIG_STEP : SMALL_STEP)),
          big ? ROUGH : PRECISE);
    } else {
      rest(fit);
    }
    checking &= curve.size() == 0;
    limit = Math.max(min, limit);
  }

  /** The knee that the big steps have found is rough, so they are forgotten and it is checked. */
  private void rest(Fit fit) {
    move(Step.REST, fit.best() + MARGIN * (fit.most() - fit.best()), PRECISE);
    if (!bracketed && !mayBeLower(fit)) {
      bracketed = true;
      checking = true;
      curve.clear();
    }
  }

  /** Halving a limit that is near the knee would idle half of the bottleneck. */
  private boolean mayBeLower(Fit fit) {
    return fit.mayBeLower() && (bracketed || fit.best() < fit.lowest() * INSIDE);
  }

  /** The admitted calls miss their deadlines, so the limit may be far too high. */
  void halve(long now) {
    measure(now);
    move(Step.DOWN, limit / BIG_STEP, ROUGH);
  }

  private Fit measure(long now) {
    variance = Math.max(leastVariance, (variance + sample.relativeVariance()) / 2);
    varies |= variance > WIDE_VARIANCE;
    latency = sample.latency(now);
    throughput = sample.inFlight() / latency;
    return curve.add(sample.inFlight(), latency, Math.sqrt(variance / sample.endedCalls()));
  }

  private void move(Step direction, double value, double error) {
    if (step != Step.UP) {
      callsBeforeClimb = sample.inFlight();
      latencyBeforeClimb = latency;
    }
    step = direction;
    stepsDown = direction == Step.DOWN ? stepsDown + 1 : 0;
    int before = limit;
    limit = (int) Math.max(1, Math.round(value));
    // A step down costs answers while it lasts, and a large one needs fewer calls to show.
    double enough = direction == Step.DOWN ? Math.log((double) before / limit) / ERRORS_A_STEP : 0;
    double aim = Math.max(error, Math.min(ROUGH, enough));
    sample = new Sample((int) Math.min(MOST_CALLS, variance / (aim * aim)), longestSample);
  }
}
