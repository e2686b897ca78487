package io.deadlinebudget.internal.admission;

import static java.util.Comparator.comparingDouble;

import io.deadlinebudget.policy.Admission;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;

/** Runs random workloads with adaptive admission and without, and compares the two. */
record Judge(List<Score> scores) {
  /** A workload is overloaded if even the ideal loses a tenth of the calls that could succeed. */
  private static final double OVERLOADED = 0.9;

  /** Each figure is a share of all the workload's calls. */
  record Score(long seed, double with, double without, double ideal, double possible) {
    double pointsBehind() {
      return 100 * (without - with);
    }

    boolean overloaded() {
      return ideal < OVERLOADED * possible;
    }
  }

  static Judge ofSeeds(long first, int count) {
    return new Judge(LongStream.range(first, first + count).mapToObj(Judge::score).toList());
  }

  private static Score score(long seed) {
    Traffic traffic = Traffic.of(RandomWorkloads.of(seed), seed);
    double calls = traffic.arrivals().size();
    return new Score(
        seed,
        Simulation.run(traffic, Admission.adaptive()).success(),
        Simulation.run(traffic, Admission.none()).success(),
        traffic.ideal() / calls,
        traffic.possible() / calls);
  }

  double shareWithinOnePoint() {
    return (double) scores.stream().filter(score -> score.pointsBehind() <= 1).count()
        / scores.size();
  }

  Score worst() {
    return scores.stream().max(comparingDouble(Score::pointsBehind)).orElseThrow();
  }

  /** Returns that quantile, over the overloaded workloads, of goodput as a share of the ideal. */
  double goodput(double quantile, ToDoubleFunction<Score> contender) {
    double[] sorted =
        scores.stream()
            .filter(Score::overloaded)
            .mapToDouble(score -> contender.applyAsDouble(score) / score.ideal)
            .sorted()
            .toArray();
    return sorted[(int) (quantile * (sorted.length - 1))];
  }

  @Override
  public String toString() {
    return """
        %d workloads: %.1f%% within 1 point of no admission; the worst is %.1f points behind (seed %d)
        %d overloaded: goodput of the ideal is %.1f%% at the median and %.1f%% at the 10th percentile; without admission %.1f%% at the median"""
        .formatted(
            scores.size(),
            100 * shareWithinOnePoint(),
            worst().pointsBehind(),
            worst().seed,
            scores.stream().filter(Score::overloaded).count(),
            100 * goodput(0.5, Score::with),
            100 * goodput(0.1, Score::with),
            100 * goodput(0.5, Score::without));
  }
}
