package io.deadlinebudget.internal.admission;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * A method's latest latencies under various limits, and the knee that fits them. Not thread-safe.
 *
 * <p>The knee is the fewest calls in flight that keep a bottleneck busy. By Little's law, latency
 * is flat below it and grows in proportion to the calls in flight above it. The fit is by weighted
 * least squares on the logarithms. Points that no longer fit are forgotten, so there is no baseline
 * that could go stale.
 */
final class LatencyCurve {
  /**
   * The knees that fit.
   *
   * @param most the highest knee within one standard error of the best
   * @param lowest the fewest calls in flight of any point
   * @param highest the most calls in flight of any point
   * @param mayBeHigher whether it is not ruled out that the knee is above every point
   * @param mayBeLower the same for below
   */
  record Fit(
      double best,
      double most,
      double lowest,
      double highest,
      boolean mayBeHigher,
      boolean mayBeLower) {}

  private record Point(double logInFlight, double logLatency, double weight) {}

  private static final int MOST_POINTS = 32;

  /** Real bottlenecks bend less sharply than the model, so no point is trusted more than this. */
  private static final double LEAST_ERROR = 0.03;

  /** The candidates for the knee are 2% apart. */
  private static final double GRID = 0.02;

  /** Squares of the numbers of standard errors that make a knee unlikely, and a point a misfit. */
  private static final double RULED_OUT = 4;

  private static final double MISFIT = 12;

  /** Points this many times above the latest say little about the knee, and may bend upwards. */
  private static final double TOO_FAR = Math.log(5);

  private final Queue<Point> points = new ArrayDeque<>();

  int size() {
    return points.size();
  }

  void clear() {
    points.clear();
  }

  /**
   * Adds a point, and fits the knee.
   *
   * @param error the relative standard error of the latency
   */
  Fit add(double inFlight, double latency, double error) {
    Point latest =
        new Point(
            Math.log(inFlight), Math.log(latency), Math.pow(Math.max(LEAST_ERROR, error), -2));
    points.add(latest);
    points.removeIf(point -> point.logInFlight > latest.logInFlight + TOO_FAR);
    while (points.size() > MOST_POINTS) {
      points.remove();
    }
    Fit fit = fit();
    while (!fits(latest, Math.log(fit.best))) {
      points.remove();
      fit = fit();
    }
    return fit;
  }

  private Fit fit() {
    double lowest = points.stream().mapToDouble(Point::logInFlight).min().orElseThrow();
    double highest = points.stream().mapToDouble(Point::logInFlight).max().orElseThrow();
    double[] squares = new double[(int) ((highest - lowest) / GRID) + 2];
    double step = (highest - lowest) / (squares.length - 1);
    int best = 0;
    for (int i = 0; i < squares.length; i++) {
      squares[i] = sumOfSquares(lowest + i * step);
      best = squares[i] < squares[best] ? i : best;
    }

    int most = best;
    for (int i = 0; i < squares.length; i++) {
      if (squares[i] <= squares[best] + 1) {

        most = Math.max(most, i);
      }
    }
    return new Fit(
        Math.exp(lowest + best * step),
        Math.exp(lowest + most * step),
        Math.exp(lowest),
        Math.exp(highest),
        squares[squares.length - 1] <= squares[best] + RULED_OUT,
        squares[0] <= squares[best] + RULED_OUT);
  }

  private boolean fits(Point point, double knee) {
    return point.weight * Math.pow(base(point, knee) - meanBase(knee), 2)
        < MISFIT * (1 - 1.0 / (points.size() + 1));
  }

  private double sumOfSquares(double knee) {
    double mean = meanBase(knee);
    double sum = 0;
    for (Point point : points) {
      double residual = base(point, knee) - mean;
      sum += point.weight * residual * residual;
    }
    return sum;
  }

  private double meanBase(double knee) {
    double sum = 0;
    double weights = 0;
    for (Point point : points) {
      sum += point.weight * base(point, knee);
      weights += point.weight;
    }
    return sum / weights;
  }

  /** Returns the latency below the knee that a point implies, if the knee is there. */
  private static double base(Point point, double knee) {
    return point.logLatency - Math.max(0, point.logInFlight - knee);
  }
}
