package io.deadlinebudget.load.report;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.cost.Duel;
import io.deadlinebudget.load.cost.Stack;
import io.deadlinebudget.load.cost.Turns;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Row;
import io.deadlinebudget.load.scenario.Scenario;
import io.deadlinebudget.load.scenario.Scenarios;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
  @TempDir Path out;

  @Test
  void thePageHoldsItsChartsAndKeepsLabelsAsText() throws Exception {
    Conditions conditions = Scenarios.ALL.get(0).rows().get(0).conditions().with(Pool.blocking(1));
    Row row = Row.of("light", "<light>", conditions, Library.TOLD);
    Results results = new Results();
    results.put(
        new Results.Key("light", "told", 0),
        new Measurement(Map.of(Metric.GOODPUT, 50.0), Map.of(), List.of()));

    String tables =
        Report.write(
            out,
            List.of(new Scenario("overload", "Overload", List.of(Metric.GOODPUT), List.of(row))),
            results,
            Costs.NONE);

    assertThat(out.resolve("results.md")).hasContent(tables);
    assertThat(tables).contains("| <light> | " + Library.TOLD.name() + " | 50.0%");
    assertThat(Files.readString(out.resolve("report.html")))
        .contains(Files.readString(out.resolve("goodput.svg")), "&lt;light&gt;")
        .doesNotContain("<light>", "src=", "href=");
  }

  @Test
  void resultsComeBackWholeFromTheirFile() throws Exception {
    Results results = new Results();
    results.put(
        new Results.Key("stall", "stock", 7),
        new Measurement(
            Map.of(Metric.SUCCESS, 12.5, Metric.RECOVERY, Double.POSITIVE_INFINITY),
            Map.of("calls", 12.5, "none were due", Double.NaN),
            List.of(100.0, Double.NaN)));
    Costs costs =
        new Costs(
            List.of(new Costs.Fork(Stack.PLAIN, Costs.SINGLE, 3000)),
            Map.of(Duel.STEERING_LARGE, new Turns(List.of(100.0), List.of(90.0), List.of(100.0))),
            Map.of(Stack.ADMISSION, 3L));

    String tables = Report.write(out, Scenarios.ALL, results, costs);

    assertThat(Json.read(out).results().all()).isEqualTo(results.all());
    assertThat(Json.read(out).costs()).isEqualTo(costs);
    assertThat(tables)
        .contains("Targets: 0 of 2 met", Duel.STEERING_LARGE.title())
        .doesNotContain("NaN");
  }
}
