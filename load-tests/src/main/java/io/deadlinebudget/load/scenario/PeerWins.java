package io.deadlinebudget.load.scenario;

import static java.util.Comparator.comparingDouble;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.cost.Stack;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** Finds each figure on which a peer beats the library's first setup of a row, beyond noise. */
public final class PeerWins {
  /** A peer that answers next to nothing fails fast and sends little, which is no win. */
  private static final double LEAST_SHARE_OF_SUCCESS = 0.5;

  /** One figure of one row. */
  public record Win(String where, String figure, String peer, String theirs, String ours) {}

  private PeerWins() {}

  public static List<Win> of(Scenario scenario, Results results) {
    List<Win> wins = new ArrayList<>();
    for (Row row : scenario.rows()) {
      Contender ours = row.contenders().get(0);
      double leastSuccess = LEAST_SHARE_OF_SUCCESS * results.median(row, ours, Metric.SUCCESS);
      for (Metric metric : scenario.columns()) {
        ToDoubleFunction<Contender> figure = contender -> results.median(row, contender, metric);
        double own = figure.applyAsDouble(ours);
        ToDoubleFunction<Contender> lead = peer -> lead(metric, figure.applyAsDouble(peer), own);
        row.contenders().stream()
            .filter(contender -> !contender.name().startsWith(Library.NAME))
            .filter(peer -> results.median(row, peer, Metric.SUCCESS) >= leastSuccess)
            .filter(peer -> lead.applyAsDouble(peer) > 0)
            .max(comparingDouble(lead))
            .ifPresent(
                peer ->
                    wins.add(
                        new Win(
                            row.label(),
                            metric.title(),
                            peer.name(),
                            metric.format(figure.applyAsDouble(peer)),
                            metric.format(own))));
      }
    }
    return wins;
  }

  /** Sets each peer beside the stack that does its job. */
  public static List<Win> of(Costs costs) {
    List<Win> wins = new ArrayList<>();
    addIfCheaper(wins, costs, Stack.NETFLIX, Stack.ADMISSION);
    addIfCheaper(wins, costs, Stack.RESILIENCE4J, Stack.RETRY_WRAPPER);
    addIfCheaper(wins, costs, Stack.NATIVE_RETRY, Stack.WRAPPER_AND_TRANSPARENT);
    return wins;
  }

  private static void addIfCheaper(List<Win> wins, Costs costs, Stack peer, Stack ours) {
    if (costs.addedBytes(peer) < costs.addedBytes(ours)) {
      wins.add(
          new Win(
              ours.title(),
              "Bytes added",
              peer.title(),
              String.format(Locale.ROOT, "%.0f B", costs.addedBytes(peer)),
              String.format(Locale.ROOT, "%.0f B", costs.addedBytes(ours))));
    }
  }

  /** Returns by how much the peer is better, less what noise explains. */
  private static double lead(Metric metric, double theirs, double ours) {
    return switch (metric) {
      case GOODPUT -> theirs - ours - 3;
      case SUCCESS -> theirs - ours - 0.5;
      case WASTE -> ours - theirs - 1;
      case P50, P99, P99_OF_ALL, TIME_TO_FAIL -> ours - 1.1 * theirs;
      case LEAF_CALLS -> ours - theirs - 0.02;
      case RECOVERY -> ours - theirs - 0.25;
      case BUSIEST_REPLICA -> ours - theirs - 0.1;
      case REQUESTS, MOST_RUNNING, LAG, CPU -> 0;
    };
  }
}
