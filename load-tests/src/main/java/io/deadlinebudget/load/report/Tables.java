package io.deadlinebudget.load.report;

import static java.util.stream.Collectors.joining;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.cost.Duel;
import io.deadlinebudget.load.cost.Samples;
import io.deadlinebudget.load.cost.Stack;
import io.deadlinebudget.load.cost.Turns;
import io.deadlinebudget.load.scenario.Check;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Row;
import io.deadlinebudget.load.scenario.Scenario;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Lays the results out in tables. */
final class Tables {
  private Tables() {}

  static Table targets(List<Check> checks) {
    return new Table(
        "Targets: %d of %d met"
            .formatted(checks.stream().filter(Check::passed).count(), checks.size()),
        List.of("Scenario", "Figure", "Measured", "Target", "Result"),
        checks.stream()
            .map(
                check ->
                    List.of(
                        check.scenario(),
                        check.figure(),
                        check.measuredText(),
                        check.targetText(),
                        check.passed() ? "pass" : Table.MISS))
            .toList());
  }

  /** Has a line for each contender that has been run. */
  static Table of(Scenario scenario, Results results) {
    List<String> header = new ArrayList<>(List.of("Row", "Contender"));
    scenario.columns().forEach(metric -> header.add(metric.title()));
    header.addAll(List.of("Runs", Metric.CPU.title()));
    boolean byFlow = scenario.rows().stream().anyMatch(row -> row.conditions().flows().size() > 1);
    if (byFlow) {
      header.add("Success by class");
    }

    List<List<String>> lines = new ArrayList<>();
    for (Row row : scenario.rows()) {
      for (Contender contender : row.contenders()) {
        List<Measurement> runs = results.of(row, contender);
        if (runs.isEmpty()) {
          continue;
        }
        List<String> line = new ArrayList<>(List.of(row.label(), contender.name()));
        scenario.columns().forEach(m -> line.add(m.format(results.median(row, contender, m))));
        long lagged = runs.stream().filter(Measurement::lagged).count();
        line.add(runs.size() + (lagged == 0 ? "" : ", " + lagged + " lagged"));
        line.add(Metric.CPU.format(results.median(row, contender, Metric.CPU)));
        if (byFlow) {
          line.add(successByFlow(row, contender, results));
        }
        lines.add(line);
      }
    }
    return new Table(scenario.title(), header, lines);
  }

  private static String successByFlow(Row row, Contender contender, Results results) {
    List<Flow> flows = row.conditions().flows();
    return flows.size() == 1
        ? ""
        : flows.stream()
            .map(Flow::name)
            .map(
                flow ->
                    flow
                        + ": "
                        + Metric.SUCCESS.format(
                            results.median(row, contender, run -> run.success(flow))))
            .collect(joining("; "));
  }

  static List<Table> of(Costs costs) {
    List<List<String>> calls = new ArrayList<>();
    List<List<String>> scales = new ArrayList<>();
    for (Costs.Fork fork : costs.forks()) {
      Stack stack = fork.stack();
      String bytes = whole(costs.bytes(stack, fork.scale()));
      if (fork.scale() == Costs.SINGLE) {
        calls.add(List.of(stack.title(), bytes, whole(costs.addedBytes(stack))));
      } else {
        scales.add(List.of(stack.title(), fork.scale() + "x", bytes));
      }
    }
    List<List<String>> waits = new ArrayList<>();
    costs
        .lockWaits()
        .forEach((stack, count) -> waits.add(List.of(stack.title(), count.toString())));

    List<Table> tables = new ArrayList<>();
    tables.add(
        new Table(
            "Cost of an in-process call",
            List.of("Stack", "Bytes", "Added"),
            calls.stream().distinct().toList()));
    tables.add(new Table("Cost at scale", List.of("Stack", "Scale", "Bytes"), scales));
    costs.duels().forEach((duel, turns) -> tables.add(of(duel, turns)));
    tables.add(new Table("Waits for a lock of the library", List.of("Stack", "Waits"), waits));
    return tables;
  }

  private static Table of(Duel duel, Turns turns) {
    return new Table(
        duel.title(),
        List.of("Stack", "Calls a second", "Over the first"),
        List.of(
            row(duel.peer().title(), turns, turns.peer()),
            row(duel.ours().title(), turns, turns.ours()),
            row(duel.peer().title() + ", as a control", turns, turns.control())));
  }

  private static List<String> row(String title, Turns turns, List<Double> side) {
    return List.of(
        title,
        whole(Samples.median(side.stream().mapToDouble(value -> value))),
        String.format(Locale.ROOT, "%.3f", turns.overPeer(side)));
  }

  private static String whole(double value) {
    return String.format(Locale.ROOT, "%,.0f", value);
  }
}
