package io.deadlinebudget.load.cost;

import java.util.stream.DoubleStream;

/** Sums up repeated measurements. */
public final class Samples {
  private Samples() {}

  /** Returns the median of the values that are not NaN, or NaN if there is none. */
  public static double median(DoubleStream values) {
    double[] sorted = values.filter(value -> !Double.isNaN(value)).sorted().toArray();
    int count = sorted.length;
    return count == 0 ? Double.NaN : (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
  }
}
