package io.deadlinebudget.load.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.scenario.Check;
import io.deadlinebudget.load.scenario.CostTargets;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Scenario;
import io.deadlinebudget.load.scenario.Scoreboard;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Writes results.md, results.json, report.html, scoreboard.svg and each chart as a file of its own.
 */
public final class Report {
  private final StringBuilder markdown = new StringBuilder();
  private final StringBuilder html = new StringBuilder();

  private Report() {}

  /** Writes the files into an existing directory, and returns the tables as text. */
  public static String write(Path directory, List<Scenario> scenarios, Results results, Costs costs)
      throws IOException {
    List<Check> checks = new ArrayList<>();
    for (Scenario scenario : scenarios) {
      scenario.rows().forEach(row -> checks.addAll(row.check(results)));
    }
    checks.addAll(CostTargets.check(costs));

    Report report = new Report();
    report.add(new Scoreboard(results), directory);
    report.add(machine() + ". Each figure below is the median of its runs. " + lag(results));
    report.add(Tables.targets(checks));
    for (Scenario scenario : scenarios) {
      report.add(Tables.of(scenario, results));
      for (Map.Entry<String, String> chart : Charts.of(scenario, results).entrySet()) {
        report.html.append(chart.getValue());
        Files.writeString(directory.resolve(chart.getKey()), chart.getValue());
      }
    }
    Tables.of(costs).forEach(report::add);

    Files.writeString(directory.resolve("results.md"), report.markdown);
    Json.write(directory, machine(), checks, results, costs);
    Files.writeString(directory.resolve("report.html"), page().replace("{body}", report.html));
    return report.markdown.toString();
  }

  private void add(Scoreboard board, Path directory) throws IOException {
    if (board.rows().isEmpty()) {
      return;
    }
    Grid grid = new Grid(board);
    Files.writeString(directory.resolve("scoreboard.svg"), grid.svg());
    html.append(grid.svg());
    markdown.append(grid.table().markdown());
    add((board.verdict() + " " + board.validity()).strip());
  }

  private void add(String paragraph) {
    markdown.append(paragraph).append("\n\n");
    html.append("<p>").append(Table.escape(paragraph)).append("</p>\n");
  }

  private void add(Table table) {
    if (!table.rows().isEmpty()) {
      markdown.append(table.markdown());
      html.append(table.html());
    }
  }

  private static String lag(Results results) {
    return "The generator lagged (over %.0f ms late at p99) in %d of %d runs."
        .formatted(
            Measurement.MOST_LAG_MILLIS,
            results.all().values().stream().filter(Measurement::lagged).count(),
            results.all().size());
  }

  private static String machine() {
    return "%d cores, %s on %s, Java %s"
        .formatted(
            Runtime.getRuntime().availableProcessors(),
            System.getProperty("os.name"),
            System.getProperty("os.arch"),
            System.getProperty("java.version"));
  }

  private static String page() throws IOException {
    try (InputStream page = Objects.requireNonNull(Report.class.getResourceAsStream("page.html"))) {
      return new String(page.readAllBytes(), UTF_8);
    }
  }
}
