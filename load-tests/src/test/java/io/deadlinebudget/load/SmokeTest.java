package io.deadlinebudget.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.deadlinebudget.load.chain.Chain;
import io.deadlinebudget.load.chain.Conditions;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.chain.Workload;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Peers;
import io.deadlinebudget.load.report.Report;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Scenario;
import io.deadlinebudget.load.scenario.Scenario.Case;
import io.deadlinebudget.load.scenario.Scenarios;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A few requests on the real chain, with deadlines so long that speed decides nothing. */
class SmokeTest {
  private static Conditions brief(Workload workload, double load) {
    return Conditions.of(workload, load).withDeadlines(Duration.ofSeconds(25)).lasting(0, 0.05);
  }

  @Test
  void threeRetryingLayersMultiplyCallsUnlessTheLibraryStopsThem() throws Exception {
    Conditions dead = brief(Workload.standard(), 0.1).withErrors(1);

    assertThat(Chain.run(Peers.STOCK, dead, 1).get(Metric.LEAF_CALLS)).isEqualTo(1);
    assertThat(Chain.run(Peers.NATIVE_RETRY, dead, 1).get(Metric.LEAF_CALLS)).isEqualTo(27);
    assertThat(Chain.run(Peers.RESILIENCE4J, dead, 1).get(Metric.LEAF_CALLS)).isEqualTo(27);
    assertThat(Chain.run(Library.RETRIES, dead, 1).get(Metric.LEAF_CALLS)).isEqualTo(3);
  }

  @Test
  void everyWorkloadAnswersEveryRequestOfALightLoad() throws Exception {
    for (Workload workload : List.of(Workload.standard(), Workload.mixed(), Workload.cpuBound())) {
      Measurement run = Chain.run(Library.ADAPTIVE, brief(workload, 0.2), 1);

      assertThat(run.get(Metric.SUCCESS)).isEqualTo(100);
      assertThat(run.get(Metric.LEAF_CALLS)).isEqualTo(1);
      assertThat(run.get(Metric.WASTE)).isZero();
    }
  }

  @Test
  void aScenarioShowsProgressAndWritesItsReport(@TempDir Path out) throws Exception {
    List<Contender> peers = List.of(Peers.NETFLIX, Peers.NATIVE_HEDGING);
    List<Case> cases =
        List.of(
            new Case("<light>", brief(Workload.standard(), 0.1), List.of(Library.TOLD), List.of()),
            new Case("heavier", brief(Workload.standard(), 0.2), List.of(), peers));
    List<Scenario> scenarios =
        List.of(new Scenario("overload", "Overload", Scenarios.OVERLOAD.columns(), cases));
    List<String> progress = new ArrayList<>();

    Results results = Main.run(scenarios, progress::add);
    String tables = Report.write(out, scenarios, results, null);

    assertThat(progress).hasSize(5).last().asString().startsWith("5/5 <light>");
    assertThat(out.resolve("results.md")).hasContent(tables);
    assertThat(tables).contains("| heavier | " + Peers.NETFLIX.name());
    assertThat(Files.readString(out.resolve("report.html")))
        .contains(Files.readString(out.resolve("goodput.svg")), "&lt;light&gt;")
        .doesNotContain("<light>", "NaN", "src=", "href=");
    JsonObject json =
        JsonParser.parseString(Files.readString(out.resolve("results.json"))).getAsJsonObject();
    assertThat(json.getAsJsonArray("runs")).hasSize(5);
  }

  @Test
  void scenariosAreChosenByName() {
    assertThat(Main.select(List.of("retries"))).containsExactly(Scenarios.RETRIES);
    assertThat(Main.select(List.of("all"))).isEqualTo(Scenarios.ALL);
    assertThat(Main.select(List.of("cost"))).isEmpty();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Main.select(List.of("retry")))
        .withMessageContainingAll("overload, ", "but was \"retry\"");
  }
}
