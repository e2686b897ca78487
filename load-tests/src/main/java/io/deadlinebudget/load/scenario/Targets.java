package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.GOODPUT;
import static io.deadlinebudget.load.chain.Metric.LEAF_CALLS;
import static io.deadlinebudget.load.chain.Metric.P50;
import static io.deadlinebudget.load.chain.Metric.P99;
import static io.deadlinebudget.load.chain.Metric.P99_OF_ALL;
import static io.deadlinebudget.load.chain.Metric.RECOVERY;
import static io.deadlinebudget.load.chain.Metric.SHORT_OVER_LONG;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.chain.Metric.TIME_TO_FAIL;
import static io.deadlinebudget.load.chain.Metric.WASTE;
import static io.deadlinebudget.load.contender.Library.ADAPTIVE;
import static io.deadlinebudget.load.contender.Library.TOLD;
import static io.deadlinebudget.load.contender.Peers.NETFLIX;
import static io.deadlinebudget.load.scenario.Check.Side.AT_LEAST;
import static io.deadlinebudget.load.scenario.Check.Side.AT_MOST;
import static io.deadlinebudget.load.scenario.Check.Side.BELOW;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Peers;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.cost.Duel;
import io.deadlinebudget.load.cost.Stack;
import io.deadlinebudget.load.scenario.Check.Side;
import io.deadlinebudget.load.scenario.Scenario.Case;
import java.util.ArrayList;
import java.util.List;

/** What the library must reach. Cases that were not run are left out. */
public final class Targets {
  private static final String RATIO = "%.2f";

  private final Results results;
  private final List<Check> checks = new ArrayList<>();

  private Targets(Results results) {
    this.results = results;
  }

  /** Holds the runs on the chain to their targets. */
  public static List<Check> of(Results results) {
    Targets targets = new Targets(results);
    targets.admission(ADAPTIVE, "adaptive", 0.6, 0.8);
    targets.admission(TOLD, "told", 0.45, 0.7);
    targets.retries();
    targets.hedging();
    return List.copyOf(targets.checks);
  }

  /** Holds the cost of a call to its targets. */
  public static List<Check> of(Costs costs) {
    String deadlines = "Deadline interceptors";
    String wrapper = "Retry wrapper";
    String scale = "Ten times the calls in flight, methods and channels";
    String bytes = "%.0f B";
    double nativeAdds = costs.addedBytes(Stack.NATIVE_RETRY);
    double slower = 1 / costs.ratio(Duel.RETRIES);
    return List.of(
        new Check(deadlines, "Bytes added", costs.addedBytes(Stack.DEADLINES), AT_MOST, 500, bytes),
        new Check(
            deadlines,
            "Throughput on Netty over plain",
            costs.ratio(Duel.NETTY),
            AT_LEAST,
            0.95,
            "%.3f"),
        new Check(
            wrapper,
            "Bytes added, against native retry",
            costs.addedBytes(Stack.RETRY_WRAPPER),
            BELOW,
            nativeAdds,
            bytes),
        new Check(wrapper, "Time over native retry's", slower, AT_MOST, 1, RATIO),
        new Check(scale, "Growth of bytes", costs.bytesGrowth(), AT_MOST, 1.05, RATIO),
        new Check(scale, "Growth of time, over plain's", costs.timeGrowth(), AT_MOST, 1.15, RATIO),
        new Check(
            "Admission off",
            "Waits for a lock of the library",
            costs.lockWaits(),
            AT_MOST,
            0,
            "%.0f"));
  }

  private void admission(Contender ours, String kind, double p50Share, double p99Share) {
    String who = ", " + kind;
    for (Case of : List.of(Scenarios.TWICE, Scenarios.FOUR_TIMES, Scenarios.SHORT_DEADLINE)) {
      figure(of, who, ours, GOODPUT, AT_LEAST, 95, "%.1f%%");
      besideNetflix(of, who, ours);
      figure(of, who, ours, WASTE, AT_MOST, 2, "%.1f%%");
    }
    Case twice = Scenarios.TWICE;
    add(
        twice,
        who,
        "p50 over Netflix's",
        ratio(twice, ours, NETFLIX, P50),
        AT_MOST,
        p50Share,
        RATIO);
    add(
        twice,
        who,
        "p99 over Netflix's",
        ratio(twice, ours, NETFLIX, P99),
        AT_MOST,
        p99Share,
        RATIO);
    figure(twice, who, ours, TIME_TO_FAIL, AT_MOST, 10, "%.1f ms");
    figure(Scenarios.BELOW_CAPACITY, who, ours, SUCCESS, AT_LEAST, 99.9, "%.2f%%");
    besideNetflix(Scenarios.AT_CAPACITY, who, ours);
    figure(Scenarios.TWO_DEADLINES, who, ours, SHORT_OVER_LONG, AT_LEAST, 0.9, RATIO);
  }

  private void retries() {
    figure(Scenarios.DEAD_LEAF, "", Library.RETRIES, LEAF_CALLS, AT_MOST, 1.05, "%.3f");
    figure(Scenarios.FLAKY_LEAF, "", Library.RETRIES, SUCCESS, AT_LEAST, 98.5, "%.1f%%");
    figure(Scenarios.FLAKY_LEAF, "", Library.RETRIES, LEAF_CALLS, AT_MOST, 1.3, "%.3f");
    figure(Scenarios.STALL, "", Library.ADAPTIVE_TIMED_RETRIES, RECOVERY, AT_MOST, 1, "%.2f s");
    figure(
        Scenarios.SLOWDOWN, "", Library.ADAPTIVE_TIMED_RETRIES, RECOVERY, AT_MOST, 1.5, "%.2f s");
  }

  private void hedging() {
    Case half = Scenarios.HEDGED_AT_HALF;
    double tail = ratio(half, Library.HEDGING, Peers.STOCK, P99_OF_ALL);
    add(half, ", hedged", "p99 over unhedged", tail, AT_MOST, 0.45, RATIO);
    for (Case of : Scenarios.HEDGED) {
      figure(of, ", hedged", Library.HEDGING, LEAF_CALLS, AT_MOST, 1.12, "%.3f");
    }
  }

  private void besideNetflix(Case of, String who, Contender ours) {
    double gap = results.median(of, ours, GOODPUT) - results.median(of, NETFLIX, GOODPUT);
    add(of, who, "Goodput less Netflix's", gap, AT_LEAST, -3, "%+.1f points");
  }

  private double ratio(Case of, Contender ours, Contender peer, Metric metric) {
    return results.median(of, ours, metric) / results.median(of, peer, metric);
  }

  private void figure(
      Case of, String who, Contender ours, Metric metric, Side side, double bound, String pattern) {
    add(of, who, metric.title(), results.median(of, ours, metric), side, bound, pattern);
  }

  private void add(
      Case of, String who, String figure, double value, Side side, double bound, String pattern) {
    if (results.has(of)) {
      checks.add(new Check(of.label() + who, figure, value, side, bound, pattern));
    }
  }
}
