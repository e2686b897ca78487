package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Workload.Curve;
import io.deadlinebudget.internal.admission.Workload.Kind;
import io.deadlinebudget.internal.admission.Workload.Method;
import io.deadlinebudget.internal.admission.Workload.Resource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Draws a workload from a seed: one or two resources, each with one to four methods. */
final class RandomWorkloads {
  /** What the library gives a call that has no deadline. */
  private static final double DEFAULT_TIMEOUT = 30;

  /** A run lasts this many typical deadlines, so an onset of overload is a small part of it. */
  private static final int DEADLINES_A_RUN = 100;

  private static final int MOST_CALLS = 25_000;

  private final SplittableRandom random;
  private final double latency;
  private final double deadline;
  private final double seconds;
  private final List<Method> methods = new ArrayList<>();

  private RandomWorkloads(long seed) {
    random = new SplittableRandom(seed);
    latency = between(0.005, 0.5);
    deadline = latency * between(4, 30);
    seconds = DEADLINES_A_RUN * deadline;
  }

  static Workload of(long seed) {
    RandomWorkloads draw = new RandomWorkloads(seed);
    draw.addResource();
    if (draw.chance(0.3)) {
      draw.addResource();
    }
    return new Workload(List.copyOf(draw.methods), draw.seconds);
  }

  private void addResource() {
    Kind kind =
        chance(0.2)
            ? Kind.NO_BOTTLENECK
            : List.of(Kind.values()).get(random.nextInt(Kind.values().length));
    Curve load = load();
    // Fewer workers keep a run short where the load is high.
    double callsAWorker = seconds / latency * Math.max(1, load.highest() / 2);
    int workers = (int) Math.max(2, Math.min(between(2, 64), MOST_CALLS / callsAWorker));
    Resource resource = kind == Kind.NO_BOTTLENECK ? Resource.none() : new Resource(kind, workers);
    int count = chance(0.5) ? 1 : random.nextInt(2, 5);
    boolean together = chance(0.5);
    Curve slowdown = slowdown(kind);
    double[] shares = random.doubles(count, 0.2, 1).toArray();
    double sum = Arrays.stream(shares).sum();
    for (int i = 0; i < count; i++) {
      double mean = latency * (count == 1 ? 1 : between(0.25, 2));
      double hits = chance(0.2) ? random.nextDouble(0.1, 0.9) : 0;
      double rate = shares[i] / sum * workers / mean / (1 - hits);
      double itsDeadline =
          chance(0.12)
              ? Math.max(DEFAULT_TIMEOUT, deadline)
              : deadline * (chance(0.6) ? 1 : between(0.5, 3));
      methods.add(
          Method.of(
                  "m" + methods.size(),
                  resource,
                  rate,
                  mean,
                  random.nextDouble(0.1, 1.1),
                  itsDeadline)
              .withLoad(together || i == 0 ? load : Curve.flat(random.nextDouble(0.3, 0.9)))
              .withSlowdown(slowdown)
              .withHits(hits));
    }
  }

  /** As a multiple of the capacity. */
  private Curve load() {
    double calm = random.nextDouble(0.2, 0.9);
    double high = between(1.1, 10);
    double from = seconds * random.nextDouble(0.1, 0.5);
    return switch (random.nextInt(7)) {
      case 0, 1 -> Curve.flat(random.nextDouble(0.2, 1.05));
      case 2 -> Curve.flat(high);
      case 3 -> Curve.step(calm, high, from, from + seconds * random.nextDouble(0.2, 0.6));
      case 4 -> Curve.step(calm, high, from, from + deadline * between(0.3, 5));
      case 5 -> Curve.swing(calm, between(1.1, 4), deadline * between(2, 25));
      default -> Curve.ramp(calm, between(1.1, 4), seconds);
    };
  }

  /** Without a bottleneck the latency changes more often, since that is what misleads a limit. */
  private Curve slowdown(Kind kind) {
    if (chance(kind == Kind.NO_BOTTLENECK ? 0.2 : 0.65)) {
      return Curve.flat(1);
    }
    double factor = between(1.5, 20);
    double from = seconds * random.nextDouble(0.1, 0.6);
    double to = from + deadline * between(2, 40);
    return switch (random.nextInt(kind == Kind.NO_BOTTLENECK ? 4 : 3)) {
      case 0 -> Curve.step(1, factor, from, to);
      case 1 -> Curve.swing(1, factor, deadline * between(2, 25));
      case 2 -> Curve.ramp(1, factor, seconds);
      default -> Curve.step(1, 1000, from, to); // The dependency hangs.
    };
  }

  private boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  /** Each order of magnitude is equally likely. */
  private double between(double low, double high) {
    return low * Math.pow(high / low, random.nextDouble());
  }
}
