package io.deadlinebudget.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.load.chain.Chain;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Policy;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Lineup;
import io.deadlinebudget.load.contender.Peers;
import io.deadlinebudget.load.report.Json;
import io.deadlinebudget.load.scenario.Row;
import io.deadlinebudget.load.scenario.Runner;
import io.deadlinebudget.load.scenario.Trial;
import io.deadlinebudget.policy.Priority;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import picocli.CommandLine;

/** A few requests on real chains, with deadlines so long that speed decides nothing. */
class SmokeTest {
  private static Flow flow(String name, int requests) {
    return Flow.of(name, new Arrivals.Batch(requests), Work.millis(1, 0.5), Duration.ofSeconds(25));
  }

  private static Conditions brief(Flow... flows) {
    return Conditions.of(flows).lasting(0, 0.25);
  }

  private static double leafCalls(Contender contender, Conditions conditions) throws Exception {
    return Chain.run(contender, conditions, 0).get(Metric.LEAF_CALLS);
  }

  @Test
  void threeRetryingLayersMultiplyCallsUnlessTheLibraryStopsThem() throws Exception {
    Conditions dead =
        brief(flow("calls", 1)).withLayers(3).with(Policy.retries(3, 5)).with(Fault.errors(1));

    assertThat(leafCalls(Peers.STOCK, dead)).isEqualTo(1);
    assertThat(leafCalls(Peers.NATIVE, dead)).isEqualTo(27);
    assertThat(leafCalls(Peers.RESILIENCE4J, dead)).isEqualTo(27);
    assertThat(leafCalls(Library.DEFAULTS, dead)).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource
  void everyKindOfPoolAnswersALightLoad(Pool.Style style) throws Exception {
    Measurement run =
        Chain.run(Library.ADAPTIVE, brief(flow("calls", 4)).with(new Pool(style, 4)), 0);

    assertThat(run.get(Metric.SUCCESS)).isEqualTo(100);
    assertThat(run.get(Metric.LEAF_CALLS)).isEqualTo(1);
  }

  @Test
  void aRequestCanMakeSeveralCalls() throws Exception {
    assertThat(leafCalls(Library.DEFAULTS, brief(flow("calls", 2).making(3)).withLayers(3)))
        .isEqualTo(3);
  }

  @Test
  void prioritiesGetThroughARelay() throws Exception {
    Conditions conditions =
        brief(
                flow("critical", 1).fromOwnSender(Priority.CRITICAL),
                flow("background", 1).fromOwnSender(Priority.BACKGROUND))
            .withLayers(2)
            .with(Pool.blocking(4));

    for (Contender contender :
        List.of(Library.TOLD, Peers.NETFLIX_PARTITIONS, Peers.NETFLIX_FIXED_PARTITIONS)) {
      assertThat(Chain.run(contender, conditions, 0).get(Metric.SUCCESS)).isEqualTo(100);
    }
  }

  @Test
  void everyColumnOfTheScoreboardRetriesButStockGrpc() throws Exception {
    Conditions dead = brief(flow("calls", 1)).withFleet(3, 1).with(Fault.errors(1));
    List<Trial> trials =
        Stream.concat(Stream.of(Lineup.LIBRARY), Lineup.PEERS.stream())
            .map(contender -> new Trial(Row.of("dead", "Dead", dead), contender, 0))
            .toList();
    List<Double> calls = new ArrayList<>();

    Runner.run(trials, (trial, run) -> calls.add(run.get(Metric.BACKEND_CALLS)));

    assertThat(calls).containsExactlyInAnyOrder(1.0, 5.0, 5.0, 5.0, 5.0, 5.0, 5.0);
  }

  @Test
  void aFaultCanHitOneMethod() throws Exception {
    Conditions conditions =
        brief(flow("spared", 2), flow("hit", 2).toMethod(1)).with(Fault.errors(1).onMethod(1));

    assertThat(Chain.run(Peers.STOCK, conditions, 0).successByFlow())
        .isEqualTo(Map.of("spared", 100.0, "hit", 0.0));
  }

  @Test
  void everyBalancerReachesItsReplicas() throws Exception {
    for (Contender contender :
        List.of(
            Library.STEERING,
            Library.STEERING_ALONE,
            Peers.ROUND_ROBIN,
            Peers.OUTLIER_DETECTION,
            Peers.LEAST_REQUEST)) {
      assertThat(leafCalls(contender, brief(flow("calls", 4)).withFleet(3, 2))).isEqualTo(1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CUT", "RESTART"})
  void anOutageEndsAFrozenCallAndItsRetryFindsTheServer(Fault.Kind kind) throws Exception {
    Conditions outage =
        brief(flow("calls", 1))
            .with(Fault.of(Fault.Kind.FREEZE).between(0, 0.9), Fault.of(kind).between(1, 1));

    Measurement retried = Chain.run(Peers.NATIVE, outage.with(Policy.retries(5, 300)), 0);

    assertThat(retried.get(Metric.SUCCESS)).isEqualTo(100);
  }

  @Test
  void piecesAddUpIntoOneReport(@TempDir Path out) throws Exception {
    assertThat(command(out, "--contender=library")).isZero();
    assertThat(Files.readString(out.resolve("results.md"))).doesNotContain("## Targets");

    assertThat(command(out, "--contender=native", "--add")).isZero();
    assertThat(Json.read(out).runs())
        .extracting(Json.Run::contender)
        .containsExactly("library", "native");
    assertThat(Files.readString(out.resolve("results.md")))
        .contains("## Targets", "| 20% errors | " + Peers.NATIVE.name());

    assertThat(command(out, "--contender=native")).isZero();
    assertThat(Json.read(out).runs()).hasSize(1);
  }

  private static int command(Path out, String... more) {
    Stream<String> brief =
        Stream.of("--row=errors-20", "--seed=0", "--seconds=0.05", "--warm-up=0", "--out=" + out);
    return new CommandLine(new Main())
        .execute(Stream.concat(brief, Stream.of(more)).toArray(String[]::new));
  }
}
