package io.deadlinebudget.load.chain;

import java.util.Locale;

/** A figure of one run. A request succeeds if it is answered OK within its deadline. */
public enum Metric {
  REQUESTS("Requests", "%.0f"),
  /** Successes as a share of the pool's capacity, each weighted by its mean service time. */
  GOODPUT("Goodput", "%.1f%%"),
  SUCCESS("Success", "%.2f%%"),
  /** The share of worker time that went on requests that failed. */
  WASTE("Waste", "%.1f%%"),
  P50("p50", "%.1f ms"),
  P99("p99", "%.1f ms"),
  /** Over all requests, with a failure counted as its whole deadline. */
  P99_OF_ALL("p99 of all", "%.1f ms"),
  TIME_TO_FAIL("Time to fail", "%.1f ms"),
  LEAF_CALLS("Leaf calls per request", "%.3f"),

  /** Unlike the leaf's calls, these include the ones that a limiter refused before the handler. */
  BACKEND_CALLS("Backend calls per request", "%.2f"),
  /** The requests of the replica that got the most, over the mean of all replicas. */
  BUSIEST_REPLICA("Busiest replica over the mean", "%.2f"),
  /** The most handlers that ran at once in one replica, waiting for a worker or not. */
  MOST_RUNNING("Most handlers at once", "%.0f"),
  /** From the end of the last fault until 95% succeed for good. Infinite if the run ends first. */
  RECOVERY("Back to 95%", "%.2f s"),
  /** The 99th percentile of how late the generator sent its requests. */
  LAG("Generator lag", "%.1f ms"),
  /**
   * The share of all cores that the process used, for this run and those beside it. The kernel
   * favours a thread that mostly sleeps, so a generator can be on time on a machine that is full.
   */
  CPU("CPU", "%.0f%%");

  private final String title;
  private final String pattern;

  Metric(String title, String pattern) {
    this.title = title;
    this.pattern = pattern;
  }

  public String title() {
    return title;
  }

  public String pattern() {
    return pattern;
  }

  /** Formats a value with its unit. NaN stands for a figure that the run did not have. */
  public String format(double value) {
    if (Double.isFinite(value)) {
      return String.format(Locale.ROOT, pattern, value);
    }
    return Double.isNaN(value) ? "-" : "not in the run";
  }
}
