package io.deadlinebudget.load.report;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.cost.Duel;
import io.deadlinebudget.load.cost.Samples;
import io.deadlinebudget.load.cost.Stack;
import io.deadlinebudget.load.cost.Turns;
import io.deadlinebudget.load.scenario.Check;
import io.deadlinebudget.load.scenario.PeerWins;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Scenario;
import io.deadlinebudget.load.scenario.Scenario.Case;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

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

  static Table peerWins(List<PeerWins.Win> wins) {
    return new Table(
        "Where a peer wins",
        List.of("Case", "Figure", "Best peer", "Its figure", "Deadline Budget"),
        wins.stream()
            .map(win -> List.of(win.where(), win.figure(), win.peer(), win.theirs(), win.ours()))
            .toList());
  }

  static Table of(Scenario scenario, Results results) {
    List<String> header = new ArrayList<>(List.of("Case", "Contender"));
    scenario.columns().forEach(metric -> header.add(metric.title()));
    header.add("Runs");
    List<List<String>> rows = new ArrayList<>();
    for (Case of : scenario.cases()) {
      for (Contender contender : of.contenders()) {
        List<String> row = new ArrayList<>(List.of(of.label(), contender.name()));
        scenario.columns().forEach(m -> row.add(m.format(results.median(of, contender, m))));
        List<Measurement> runs = results.of(of, contender);
        long lagged = runs.stream().filter(Measurement::lagged).count();
        row.add(runs.size() + (lagged == 0 ? "" : ", " + lagged + " lagged"));
        rows.add(row);
      }
    }
    return new Table(scenario.title(), header, rows);
  }

  static List<Table> of(Costs costs) {
    List<List<String>> calls = new ArrayList<>();
    for (Stack stack : Stack.values()) {
      calls.add(
          List.of(
              stack.title(),
              whole(costs.bytes(stack, Costs.SINGLE)),
              whole(costs.addedBytes(stack))));
    }
    List<List<String>> scales = new ArrayList<>();
    for (int scale : List.of(1, 10)) {
      Stack stack = Stack.DEADLINES_AND_RETRIES;
      scales.add(List.of(stack.title(), scale + "x", whole(costs.bytes(stack, scale))));
    }
    return List.of(
        new Table("Cost of an in-process call", List.of("Stack", "Bytes", "Added"), calls),
        new Table("Cost at scale", List.of("Stack", "Scale", "Bytes"), scales),
        of(Duel.NETTY, costs),
        of(Duel.RETRIES, costs),
        of(Duel.SMALL, costs),
        of(Duel.LARGE, costs),
        new Table(
            "Waits for a lock of the library",
            List.of("Stack", "Waits"),
            List.of(
                List.of(Stack.DEADLINES_AND_RETRIES.title(), whole(costs.lockWaits())),
                List.of(Stack.ADMISSION.title(), whole(costs.lockWaitsWithAdmission())))));
  }

  private static Table of(Duel duel, Costs costs) {
    Turns turns = Objects.requireNonNull(costs.duels().get(duel));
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
