package io.deadlinebudget.load.conditions;

import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** When the requests of a flow are due. */
public sealed interface Arrivals {
  /** Returns the moments, from {@code start} up to {@code end}, at which requests are due. */
  double[] draw(double start, double end, RandomGenerator random);

  /** Returns the requests a second at a moment. */
  double rateAt(double moment);

  /** Returns Poisson arrivals at a steady rate. */
  static Poisson perSecond(double rate) {
    return new Poisson(new TreeMap<>(Map.of(Double.NEGATIVE_INFINITY, rate)));
  }

  /** Poisson arrivals, at rates that each hold from their moment until the next one's. */
  record Poisson(NavigableMap<Double, Double> rates) implements Arrivals {
    public Poisson from(double moment, double rate) {
      NavigableMap<Double, Double> changed = new TreeMap<>(rates);
      changed.put(moment, rate);
      return new Poisson(changed);
    }

    @Override
    public double[] draw(double start, double end, RandomGenerator random) {
      DoubleStream.Builder moments = DoubleStream.builder();
      for (double now = start; now < end; ) {
        double change = Math.min(end, Objects.requireNonNullElse(rates.higherKey(now), end));
        double next = now + random.nextExponential() / rateAt(now);
        if (next < change) {
          moments.add(next);
        }
        // The process has no memory, so a gap that crosses a change of rate can be drawn anew.
        now = Math.min(next, change);
      }
      return moments.build().toArray();
    }

    @Override
    public double rateAt(double moment) {
      return Objects.requireNonNull(rates.floorEntry(moment)).getValue();
    }
  }

  /** An exact number of requests, evenly spread over the first quarter second that is measured. */
  record Batch(int count) implements Arrivals {
    private static final double SECONDS = 0.25;

    @Override
    public double[] draw(double start, double end, RandomGenerator random) {
      return IntStream.range(0, count)
          .mapToDouble(i -> i * SECONDS / count)
          .filter(moment -> moment < end)
          .toArray();
    }

    @Override
    public double rateAt(double moment) {
      return moment >= 0 && moment < SECONDS ? count / SECONDS : 0;
    }
  }
}
