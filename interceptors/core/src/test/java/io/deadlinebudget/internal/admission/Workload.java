package io.deadlinebudget.internal.admission;

import java.util.List;
import java.util.Random;

/**
 * A simulated server and its calls. Workers serve first-come, unless they are cores that all the
 * running calls share.
 */
record Workload(String name, int workers, boolean shared, double deadline, List<Kind> kinds) {
  /** A method with its share of the calls and a lognormal service time, in seconds. */
  record Kind(double share, double mean, double sigma) {
    double draw(Random random) {
      return mean * Math.exp(sigma * random.nextGaussian() - sigma * sigma / 2);
    }
  }

  static final Workload BASELINE = of("baseline", 8, 0.3, new Kind(1, 0.020, 0.5));

  static final List<Workload> ALL =
      List.of(
          BASELINE,
          of("wide", 100, 0.5, new Kind(1, 0.050, 0.5)),
          of("quick", 4, 0.1, new Kind(1, 0.002, 0.5)),
          of("slow", 16, 5, new Kind(1, 0.400, 0.3)),
          of("mixed", 16, 1, new Kind(0.9, 0.005, 0.5), new Kind(0.1, 0.150, 0.5)),
          of("variable", 8, 1, new Kind(1, 0.020, 1.1)),
          new Workload("two cores", 2, true, 0.3, List.of(new Kind(1, 0.005, 0.3))));

  static Workload of(String name, int workers, double deadline, Kind... kinds) {
    return new Workload(name, workers, false, deadline, List.of(kinds));
  }

  double meanServiceTime() {
    return kinds.stream().mapToDouble(kind -> kind.share * kind.mean).sum();
  }

  /** Calls a second. */
  double capacity() {
    return workers / meanServiceTime();
  }

  int drawKind(Random random) {
    double point = random.nextDouble();
    int index = 0;
    while (index < kinds.size() - 1 && (point -= kinds.get(index).share) > 0) {
      index++;
    }
    return index;
  }

  @Override
  public String toString() {
    return name;
  }
}
