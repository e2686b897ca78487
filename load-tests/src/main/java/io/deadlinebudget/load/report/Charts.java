package io.deadlinebudget.load.report;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.report.Chart.Series;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Row;
import io.deadlinebudget.load.scenario.Scenario;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Chooses the charts of a scenario. */
final class Charts {
  private Charts() {}

  /** Returns each chart's SVG by its file name. A scenario that was run in part has none. */
  static Map<String, String> of(Scenario scenario, Results results) {
    Map<String, String> charts = new LinkedHashMap<>();
    List<Row> rows = scenario.rows();
    if (!results.cover(rows)) {
      return charts;
    }
    List<String> labels = rows.stream().map(Row::label).toList();
    Function<Metric, List<Series>> series = metric -> across(rows, results, metric);
    switch (scenario.name()) {
      case "overload" -> {
        List<Double> loads = rows.stream().map(row -> row.conditions().load()).toList();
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
      case "retries" ->
          charts.put(
              "calls.svg",
              new Chart("Leaf calls per request", "", series.apply(Metric.LEAF_CALLS))
                  .bars("State of the leaf", labels, "%.2f"));
      case "recovery" -> rows.forEach(row -> charts.put(row.id() + ".svg", recovery(row, results)));
      default -> {}
    }
    return charts;
  }

  private static List<Series> across(List<Row> rows, Results results, Metric metric) {
    return rows.stream()
        .flatMap(row -> row.contenders().stream())
        .distinct()
        .map(
            contender ->
                new Series(
                    contender.name(),
                    rows.stream().map(row -> results.median(row, contender, metric)).toList()))
        .toList();
  }

  private static String recovery(Row row, Results results) {
    Fault fault = row.conditions().faults().get(0);
    double seconds = row.conditions().timing().measure();
    int steps = (int) (seconds / Measurement.STEP_SECONDS);
    List<Double> times =
        IntStream.range(0, steps)
            .mapToObj(step -> (step + 0.5) * Measurement.STEP_SECONDS - fault.end())
            .toList();
    List<Double> ticks =
        IntStream.rangeClosed((int) (fault.start() - fault.end()), (int) (seconds - fault.end()))
            .mapToObj(second -> (double) second)
            .toList();
    List<Series> series =
        row.contenders().stream().map(one -> timeline(row, one, results, steps)).toList();
    return new Chart("Success around a " + row.label(), "%", series)
        .lines("When the request was sent, from the end of the fault", times, ticks, "%.0f s");
  }

  private static Series timeline(Row row, Contender contender, Results results, int steps) {
    return new Series(
        contender.name(),
        IntStream.range(0, steps)
            .mapToObj(step -> results.median(row, contender, run -> run.successIn(step)))
            .toList());
  }
}
