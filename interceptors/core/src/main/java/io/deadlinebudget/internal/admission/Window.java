package io.deadlinebudget.internal.admission;

import java.util.ArrayList;
import java.util.List;

/**
 * A run of service times, each compared with the baseline of its own method, so that a change in
 * the mix of methods does not look like congestion. Not thread-safe.
 */
public final class Window {
  /** One stalled call counts as no more than this many ordinary ones. */
  private static final int OUTLIER = 10;

  private static final int MOST_SPREAD = 20;

  /** A method's mean service time without congestion, and its share of the current window. */
  public static final class Baseline {
    private double nanos;
    private int count;
    private double mean;

    boolean isKnown() {
      return nanos > 0;
    }

    double nanos() {
      return nanos;
    }
  }

  private final List<Baseline> methods = new ArrayList<>();
  private int count;
  private int waited;
  private int tight;
  private long arrivals;
  private long endings;
  private double total;
  private double squaredDeviations;
  private double squaredMeans;
  private double actual;
  private double expected;
  private double spread = 2;

  void arrived() {
    arrivals++;
  }

  /** A call has ended, whether or not it is a sample. */
  void ended() {
    endings++;
  }

  void add(Ticket ticket, long serviceTime) {
    Baseline method = ticket.method.baseline();
    double sample = (double) Math.max(1, serviceTime);
    if (method.isKnown()) {
      sample = Math.min(sample, OUTLIER * Math.max(method.nanos, method.mean));
      actual += sample;
      expected += method.nanos;
    }
    if (method.count++ == 0) {
      methods.add(method);
    }
    double deviation = sample - method.mean;
    squaredMeans -= method.mean * method.mean;
    method.mean += deviation / method.count;
    squaredMeans += method.mean * method.mean;
    squaredDeviations += deviation * (sample - method.mean);
    total += sample;
    count++;
    waited += ticket.waited ? 1 : 0;
    tight += serviceTime > ticket.budget / 2 ? 1 : 0;
  }

  int count() {
    return count;
  }

  /**
   * How many calls end while that many permits change hands once. Where a few slow methods hold
   * most of the permits, it is several calls a permit.
   */
  int turnover(int permits) {
    return (int) (permits * spread);
  }

  /** Whether most calls had to wait for their permit. */
  boolean limitWasBinding() {
    return 2 * waited > count;
  }

  /** Whether nearly all did. */
  boolean wasSaturated() {
    return waited > 0.9 * count;
  }

  /** Whether nearly all calls would have been in time had they taken twice as long. */
  boolean hadTimeToSpare() {
    return 20 * tight < count;
  }

  /** Whether more calls arrived than ended, by more than chance explains. */
  boolean hadSurplus() {
    return arrivals - endings > 3 * Math.sqrt((double) (arrivals + endings));
  }

  /** Whether most of the work was of methods that have a baseline. */
  boolean hasBaselines() {
    return 2 * actual > total;
  }

  /** How many times longer than their baselines the calls took. */
  double inflation() {
    return expected == 0 ? 1 : actual / expected;
  }

  /** The standard error of the inflation, as a fraction of it. */
  double error() {
    // A method with a sample or two shows no spread yet, so each counts one deviation of its mean.
    return Math.sqrt(squaredDeviations + squaredMeans) / total;
  }

  /** Makes this window's means the baselines. */
  void rebase() {
    for (Baseline method : methods) {
      method.nanos = method.mean;
    }
  }

  /** Starts the next window. A method seen for the first time gets its baseline from this one. */
  void reset() {
    double inflation = Math.max(1, inflation());
    double squares = 0;
    for (Baseline method : methods) {
      squares += method.count * method.mean * method.mean;
      if (!method.isKnown()) {
        method.nanos = method.mean / inflation;
      }
      method.count = 0;
      method.mean = 0;
    }
    spread = Math.min(MOST_SPREAD, Math.max(0.9 * spread, count * squares / (total * total)));
    methods.clear();
    count = 0;
    waited = 0;
    tight = 0;
    arrivals = 0;
    endings = 0;
    total = 0;
    squaredDeviations = 0;
    squaredMeans = 0;
    actual = 0;
    expected = 0;
  }
}
