package io.deadlinebudget.load.report;

import io.deadlinebudget.load.chain.Conditions.Fault;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.cost.Samples;
import io.deadlinebudget.load.report.Chart.Series;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Scenario;
import io.deadlinebudget.load.scenario.Scenario.Case;
import io.deadlinebudget.load.scenario.Scenarios;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Chooses the charts of a scenario. */
final class Charts {
  private Charts() {}

  /** Returns each chart's SVG by its file name. */
  static Map<String, String> of(Scenario scenario, Results results) {
    Map<String, String> charts = new LinkedHashMap<>();
    List<Case> cases = scenario.cases();
    List<String> labels = cases.stream().map(Case::label).toList();
    Function<Metric, List<Series>> series = metric -> across(cases, results, metric);
    if (scenario.name().equals(Scenarios.OVERLOAD.name())) {
      List<Double> loads = cases.stream().map(of -> of.conditions().load()).toList();
      charts.put(
          "goodput.svg",
          new Chart("Answers in time, as a share of capacity", "%", series.apply(Metric.GOODPUT))
              .lines("Load, as a multiple of capacity", loads, loads, "%.1fx"));
      charts.put(
          "latency-p50.svg",
          new Chart("Median latency of successes", " ms", series.apply(Metric.P50))
              .bars("Load", labels, "%.0f"));
      charts.put(
          "latency-p99.svg",
          new Chart("p99 latency of successes", " ms", series.apply(Metric.P99))
              .bars("Load", labels, "%.0f"));
    }
    if (scenario.name().equals(Scenarios.RETRIES.name())) {
      charts.put(
          "calls.svg",
          new Chart("Leaf calls per request", "", series.apply(Metric.LEAF_CALLS))
              .bars("State of the leaf", labels, "%.2f"));
    }
    for (Case of : cases) {
      Fault fault = of.conditions().fault();
      if (fault != Fault.NONE) {
        charts.put(fault == Fault.STALL ? "stall.svg" : "slowdown.svg", recovery(of, results));
      }
    }
    return charts;
  }

  private static List<Series> across(List<Case> cases, Results results, Metric metric) {
    return cases.stream()
        .flatMap(of -> of.contenders().stream())
        .distinct()
        .map(
            contender ->
                new Series(
                    contender.name(),
                    cases.stream().map(of -> results.median(of, contender, metric)).toList()))
        .toList();
  }

  private static String recovery(Case of, Results results) {
    int steps = (int) (of.conditions().measureSeconds() / Measurement.STEP_SECONDS);
    List<Double> times =
        IntStream.range(0, steps)
            .mapToObj(step -> (step + 0.5) * Measurement.STEP_SECONDS - Fault.END)
            .toList();
    List<Double> ticks =
        IntStream.rangeClosed(
                (int) (Fault.START - Fault.END),
                (int) (of.conditions().measureSeconds() - Fault.END))
            .mapToObj(second -> (double) second)
            .toList();
    List<Series> series =
        of.contenders().stream().map(one -> timeline(one, results.of(of, one), steps)).toList();
    return new Chart("Success around a " + of.label(), "%", series)
        .lines("When the request was sent, from the end of the fault", times, ticks, "%.0f s");
  }

  private static Series timeline(Contender contender, List<Measurement> runs, int steps) {
    return new Series(
        contender.name(),
        IntStream.range(0, steps)
            .mapToObj(i -> Samples.median(runs.stream().mapToDouble(run -> run.timeline().get(i))))
            .toList());
  }
}
