package io.deadlinebudget.internal.admission;

/**
 * Finds the concurrency that a server can use, from its service times. Not thread-safe.
 *
 * <p>Beyond that concurrency, calls only slow each other down: twice the calls take twice as long.
 * So the useful concurrency is the limit divided by the inflation of service times, and the limit
 * is kept a little above it. Inflation is measured against baselines, which go stale. A probe
 * measures them again, by running one window below the useful concurrency.
 *
 * <p>Baselines that were taken while calls waited may be inflated themselves. A higher limit is
 * tried first, since a wrong guess that way costs a little latency, and the other way refuses calls
 * that the server had room for.
 */
public final class AdaptiveLimit implements ConcurrencyLimit {
  private static final int START = 20;
  private static final double HEADROOM = 1.2;
  private static final double PROBE_SHARE = 0.75;
  private static final double SEARCH_SHARE = 0.6;
  private static final double UNINFLATED = 1.1;
  private static final double BIG_CUT = 0.7;

  /** Two measurements within this ratio of each other count as the same. */
  private static final double SAME = 1.15;

  private static final double PRECISE = 0.05;
  private static final int FEWEST_SAMPLES = 24;
  private static final int MOST_SAMPLES = 600;
  private static final int SOONEST_PROBE = 16;
  private static final int LATEST_PROBE = 128;

  private enum Phase {
    /** No congestion has been seen: the limit doubles while calls wait. */
    RISING,
    STEADY,
    PROBING
  }

  private final int min;
  private final int max;
  private final Window window = new Window();
  private Phase phase = Phase.RISING;
  private int limit;
  private int samplesToSkip;
  private int uninflatedWindows;

  private int probeInterval = SOONEST_PROBE;
  private double windowsToProbe = SOONEST_PROBE;

  /** The highest limit since the last probe, which cuts are measured from. */
  private int peak;

  /** The limit before the probe divided by the inflation then: throughput, in baselines. */
  private double usefulBeforeProbe;

  private int limitBeforeProbe;

  /** The limit under which the baselines were taken while they may be inflated, or else zero. */
  private int doubtedLimit;

  public AdaptiveLimit(int min, int max) {
    this.min = min;
    this.max = max;
    setLimit(START);
  }

  @Override
  public int permits() {
    return limit;
  }

  @Override
  public boolean rising() {
    return phase != Phase.STEADY && limit < max;
  }

  @Override
  public void arrived() {
    window.arrived();
  }

  @Override
  public void record(Ticket ticket, long serviceTime, boolean succeeded) {
    window.ended();
    if (samplesToSkip > 0) {
      samplesToSkip--;
    } else if (succeeded || failedSlowly(ticket, serviceTime)) {
      window.add(ticket, serviceTime);
      if (windowIsComplete()) {
        if (phase == Phase.PROBING) {
          endProbe();
        } else {
          adjust();
        }
        window.reset();
      }
    }
  }

  /** A slow failure may be congestion. A fast one says nothing about how long the work takes. */
  private static boolean failedSlowly(Ticket ticket, long serviceTime) {
    Window.Baseline baseline = ticket.method.baseline();
    return serviceTime > ticket.remaining(ticket.since) / 2
        || (baseline.isKnown() && serviceTime > baseline.nanos());
  }

  private boolean windowIsComplete() {
    if (window.count() < window.turnover(Math.max(FEWEST_SAMPLES, limit))) {
      return false;
    }
    double error = window.error();
    if (error <= PRECISE || window.count() >= MOST_SAMPLES) {
      return true;
    }
    if (phase == Phase.PROBING || !window.hasBaselines()) {
      return false;
    }
    // A plain answer need not be a precise one.
    double inflation = window.inflation();
    return inflation * (1 - 3 * error) > 2
        || (phase == Phase.RISING
            && window.limitWasBinding()
            && inflation * (1 + error) < HEADROOM
            && inflation * SAME > 1);
  }

  private void adjust() {
    double inflation = window.inflation();
    boolean binding = window.limitWasBinding();
    if (!window.hasBaselines() || inflation < PROBE_SHARE) {
      // The baselines are missing or too high, and this window may be congested as well.
      window.rebase();
      probeInterval = SOONEST_PROBE;
      windowsToProbe = SOONEST_PROBE;
      doubtedLimit = binding ? limit : 0;
      if (binding && limit < max && window.hadTimeToSpare()) {
        rise();
      } else if (binding) {
        startProbe(limit, SEARCH_SHARE * limit);
      }
    } else if (!binding) {
      phase = inflation < SAME ? Phase.RISING : Phase.STEADY;
    } else {
      uninflatedWindows = inflation < UNINFLATED ? uninflatedWindows + 1 : 0;
      if (limit < max && (phase == Phase.RISING ? inflation < HEADROOM : uninflatedWindows >= 3)) {
        rise();
      } else {
        steer(limit / inflation);
      }
    }
  }

  private void rise() {
    phase = Phase.RISING;
    setLimit(2.0 * limit);
  }

  private void steer(double useful) {
    if (phase == Phase.RISING) {
      peak = limit / 2; // Taking back the last doubling is no cut.
    }
    phase = Phase.STEADY;
    double target = HEADROOM * useful + 1;
    if (useful > SAME * SAME * doubtedLimit) {
      doubtedLimit = 0; // More calls did more, so there was no congestion then.
    }
    // Probes are put off at the edge of capacity, where they refuse calls that would have fitted.
    if (window.wasSaturated()) {
      windowsToProbe -= window.hadSurplus() ? 1 : 0.25;
    }
    if (doubtedLimit > 0 && window.hadSurplus()) {
      startProbe(doubtedLimit, SEARCH_SHARE * doubtedLimit);
    } else if (target < BIG_CUT * peak || windowsToProbe <= 0) {
      startProbe(useful, Math.max(PROBE_SHARE * useful, limit / 2.0));
    } else {
      setLimit(Math.max(target, limit / 2.0));
    }
  }

  private void startProbe(double useful, double probeLimit) {
    phase = Phase.PROBING;
    usefulBeforeProbe = useful;
    limitBeforeProbe = limit;
    doubtedLimit = 0;
    setLimit(Math.min(limit - 1, probeLimit));
  }

  private void endProbe() {
    double inflation = window.inflation();
    boolean confirmed = inflation < SAME && inflation * SAME > 1;
    double useful = usefulBeforeProbe * inflation; // The same throughput, in the new baselines.
    boolean throughputHeld = useful < SAME * limit;
    window.rebase();
    probeInterval = confirmed ? Math.min(2 * probeInterval, LATEST_PROBE) : SOONEST_PROBE;
    windowsToProbe = probeInterval;
    if (throughputHeld && !confirmed && limit > min && window.limitWasBinding()) {
      // Fewer calls did as much: still congested.
      if (window.hadSurplus()) {
        startProbe(limit, PROBE_SHARE * limit);
        return;
      }
      doubtedLimit = limit;
    }
    phase = useful * UNINFLATED > limitBeforeProbe ? Phase.RISING : Phase.STEADY;
    peak = 0;
    setLimit(HEADROOM * Math.max(limit, Math.min(useful, 2.0 * limit)) + 1);
  }

  private void setLimit(double target) {
    int next = (int) Math.max(min, Math.min(max, Math.round(target)));
    // Calls that began under the old limit, and the quickest under the new, end first.
    samplesToSkip = next == limit ? 0 : window.turnover(Math.max(next, limit));
    limit = next;
    peak = Math.max(peak, next);
  }
}
