package io.deadlinebudget.internal.steering;

import static io.deadlinebudget.internal.steering.Traffic.lognormal;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.Status.Code;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No replica is worse than another in these simulations, so steering must do no harm. */
class HealthyFleetTest {
  private static final long SEED = 202;
  private static final double FOR_EVER = Double.POSITIVE_INFINITY;

  /** Near capacity, the p99 of two runs differs by about this much by chance alone. */
  private static final double CHANCE = 1.1;

  /** And their success by this many points, where deadlines are tight. */
  private static final double CHANCE_POINTS = 0.5;

  /** Three replicas with four workers each, at nine tenths of their capacity. */
  private static final double BUSY = 1080;

  private static void assertAsGoodAsRoundRobin(Simulation fleet, double from, double until) {
    Result steered = fleet.steered(until, SEED).from(from);
    Result roundRobin = fleet.roundRobin(until, SEED).from(from);
    assertThat(steered.successPercent()).isGreaterThan(roundRobin.successPercent() - CHANCE_POINTS);
    assertThat(steered.p99()).isLessThan(CHANCE * roundRobin.p99());
    assertThat(steered.highestShare()).isLessThan(1.2);
    assertThat(steered.lowestShare()).isGreaterThan(0.8);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void aFleetAtNineTenthsOfItsCapacityIsLoadedEvenly(int clients) {
    for (int replicas : List.of(3, 10)) {
      for (double sigma : List.of(0.0, 0.5)) {
        Traffic traffic = Traffic.of(180 * replicas).taking(lognormal(10, sigma));
        assertAsGoodAsRoundRobin(
            new Simulation(replicas, traffic).workers(2).clients(clients), 0, 15);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void methodsOfDifferentSpeedMakeNoReplicaLookSick(int clients) {
    Traffic quick = Traffic.of(500).taking(lognormal(2, 0.3)).within(2000);
    Traffic slow = Traffic.of(45).named("Report").taking(lognormal(200, 0.5)).within(5000);
    assertAsGoodAsRoundRobin(new Simulation(3, quick, slow).workers(4).clients(clients), 0, 30);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void norDoLongPollsAndQuietStreams(int clients) {
    Traffic polls = Traffic.of(5).taking(lognormal(5000, 0.5)).within(10_000);
    Traffic watches = Traffic.of(5).named("Watch").streaming().taking(lognormal(5000, 2));
    assertAsGoodAsRoundRobin(
        new Simulation(3, Traffic.of(100), polls, watches.within(10_000)).clients(clients), 0, 30);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void norDoCallersThatGiveUpEarly(int clients) {
    Simulation fleet =
        new Simulation(3, Traffic.of(800), Traffic.of(140).within(3), Traffic.of(140).within(15));
    assertAsGoodAsRoundRobin(fleet.workers(4).clients(clients), 0, 10);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void norDoErrorsThatAllReplicasMake(int clients) {
    for (double share : List.of(0.01, 0.1, 0.5)) {
      Simulation fleet = new Simulation(3, Traffic.of(BUSY)).workers(4).clients(clients);
      assertAsGoodAsRoundRobin(
          fleet.faultEverywhere(Fault.answering(Code.UNKNOWN, share), 0, FOR_EVER), 0, 15);
    }
  }

  @Test
  void aReplicaThatGivesQuickApplicationErrorsIsNeitherAvoidedNorFlooded() {
    Simulation fleet =
        new Simulation(3, Traffic.of(200)).fault(0, Fault.answering(Code.NOT_FOUND, 1), 0);
    assertThat(fleet.steered(10, SEED).share(0)).isBetween(0.98, 1.2);
  }

  @Test
  void aFewCallsWithAWideSpreadAreSharedEvenly() {
    Traffic traffic = Traffic.of(1).taking(lognormal(50, 1)).within(5000);
    assertAsGoodAsRoundRobin(new Simulation(3, traffic), 0, 600);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void aSlowdownOfAllReplicasFloodsNone(int clients) {
    Simulation fleet = new Simulation(3, Traffic.of(200).within(2000)).clients(clients);
    assertAsGoodAsRoundRobin(fleet.faultEverywhere(Fault.delayed(300), 3, 8), 3, 8);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void anOverloadedFleetThatShedsIsLoadedEvenly(int clients) {
    Simulation fleet = new Simulation(3, Traffic.of(1500)).workers(4).clients(clients);
    assertAsGoodAsRoundRobin(fleet.sheddingPast(8), 0, 10);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void whenAllAreSickCallsGoToAllAndRecoverAtOnce(int clients) {
    for (Fault fault : List.of(Fault.FROZEN, Fault.FAILING)) {
      Simulation fleet = new Simulation(3, Traffic.of(800)).workers(4).clients(clients);
      Result result = fleet.faultEverywhere(fault, 3, 8).steered(10, SEED);
      assertThat(result.from(3).until(8).lowestShare()).isGreaterThan(0.9);
      assertThat(result.from(8).successPercent()).isEqualTo(100);
      assertThat(result.from(8).highestShare()).isLessThan(1.1);
    }
  }

  @Test
  void aNewReplicaGetsItsShareAtOnceAndIsNotFloodedThoughTheOthersHoldLongCalls() {
    Traffic polls = Traffic.of(10).named("Poll").taking(random -> 20_000).within(30_000);
    Result result =
        new Simulation(3, Traffic.of(200), polls).firstReplicaJoinsAt(10).steered(11, SEED);
    assertThat(result.from(10).share(0)).isBetween(0.95, 1.15);
  }

  @Test
  void aNewReplicaThatIsSlowAtFirstGetsTheCallsThatWarmItUp() {
    Result result =
        new Simulation(3, Traffic.of(200))
            .firstReplicaJoinsAt(10)
            .fault(0, Fault.slower(10), 10, 15)
            .steered(16, SEED);
    assertThat(result.from(10).until(15).share(0)).isBetween(0.3, 1.0);
    assertThat(result.from(15).share(0)).isBetween(0.9, 1.1);
  }
}
