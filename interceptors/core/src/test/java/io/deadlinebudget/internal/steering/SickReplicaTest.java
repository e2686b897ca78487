package io.deadlinebudget.internal.steering;

import static io.deadlinebudget.internal.steering.Traffic.lognormal;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.Status.Code;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Replica 0 falls sick in a simulation, and calls are counted from that moment. */
class SickReplicaTest {
  private static final long SEED = 101;
  private static final double ONSET = 3;
  private static final List<Fault> DEAD = List.of(Fault.FROZEN, Fault.FAILING);

  private static Simulation sick(int replicas, Fault fault, Traffic... traffic) {
    return new Simulation(replicas, traffic).fault(0, fault, ONSET);
  }

  private static Result steered(Simulation simulation, double seconds) {
    return simulation.steered(ONSET + seconds, SEED).from(ONSET);
  }

  private static Result roundRobin(Simulation simulation, double seconds) {
    return simulation.roundRobin(ONSET + seconds, SEED).from(ONSET);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 10})
  void aFrozenOrFailingReplicaCostsUnderOnePercentOfTheCalls(int replicas) {
    for (Fault fault : DEAD) {
      Simulation fleet = sick(replicas, fault, Traffic.of(200));
      assertThat(steered(fleet, 8).successPercent()).isGreaterThan(99);
      assertThat(roundRobin(fleet, 8).successPercent()).isLessThan(91);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 10})
  void retriesAndHedgesSaveTheRestWithFewFurtherAttempts(int replicas) {
    for (Fault fault : DEAD) {
      for (Simulation fleet :
          List.of(
              sick(replicas, fault, Traffic.of(200)).retrying(60),
              sick(replicas, fault, Traffic.of(200)).hedging(50))) {
        Result result = steered(fleet, 8);
        assertThat(result.successPercent()).isEqualTo(100);
        assertThat(result.attemptsPerCall()).isBetween(1.001, 1.01);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 10})
  void aReplicaTenTimesSlowerStaysOutOfThe99thPercentile(int replicas) {
    for (double mean : List.of(1.0, 10.0, 25.0)) {
      Simulation fleet =
          sick(replicas, Fault.slower(10), Traffic.of(200).taking(lognormal(mean, 0.2)));
      assertThat(steered(fleet, 8).p99()).isLessThan(0.4 * roundRobin(fleet, 8).p99());
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 10})
  void tenHedgedCallsASecondAllSurviveAFrozenReplica(int replicas) {
    Result result = steered(sick(replicas, Fault.FROZEN, Traffic.of(10)).hedging(50), 30);
    assertThat(result.successPercent()).isEqualTo(100);
    assertThat(result.attemptsPerCall()).isLessThan(1.05);
  }

  @Test
  void aReplicaThatIsSickFromTheFirstCallIsAvoidedToo() {
    for (Fault fault : List.of(Fault.FROZEN, Fault.FAILING, Fault.slower(10))) {
      Simulation fleet = new Simulation(3, Traffic.of(200)).fault(0, fault, 0);
      assertThat(fleet.steered(8, SEED).share(0)).isLessThan(0.03);
    }
  }

  @Test
  void aFrozenReplicaIsAvoidedWhateverTheCallsAreLike() {
    for (Traffic traffic :
        List.of(
            Traffic.of(200).within(Traffic.NO_DEADLINE),
            Traffic.of(200).within(20),
            Traffic.of(200).taking(lognormal(10, 1)),
            Traffic.of(200).taking(lognormal(200, 0.1)),
            Traffic.of(200).taking(random -> random.nextDouble() < 0.6 ? 1 : 80),
            Traffic.of(200).taking(random -> random.nextDouble() < 0.5 ? 1 : 150),
            Traffic.of(200).streaming())) {
      assertThat(steered(sick(3, Fault.FROZEN, traffic), 20).share(0)).isLessThan(0.03);
    }
  }

  @Test
  void aReplicaThatFailsSomeCallsOrOneMethodIsAvoided() {
    for (Fault fault :
        List.of(
            Fault.answering(Code.INTERNAL, 0.2),
            Fault.FAILING.onlyFor("Report"),
            Fault.FROZEN.onlyFor("Report"))) {
      Simulation fleet = sick(3, fault, Traffic.of(150), Traffic.of(50).named("Report"));
      assertThat(steered(fleet, 20).successPercent()).isGreaterThan(99);
    }
  }

  @Test
  void aFailingReplicaStandsOutAmongOthersThatFailNowAndThen() {
    Simulation fleet =
        sick(3, Fault.FAILING, Traffic.of(200))
            .faultEverywhere(Fault.answering(Code.INTERNAL, 0.1), 0, 100);
    assertThat(steered(fleet, 20).share(0)).isLessThan(0.03);
  }

  @Test
  void theOneHealthyReplicaOfThreeGetsTheCalls() {
    Simulation fleet = sick(3, Fault.FROZEN, Traffic.of(200)).fault(1, Fault.FAILING, ONSET);
    assertThat(steered(fleet, 20).successPercent()).isGreaterThan(99);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 20})
  void aFleetWithNoRoomForTheSickReplicasCallsStillBeatsRoundRobin(int clients) {
    for (Fault fault : List.of(Fault.FROZEN, Fault.FAILING, Fault.slower(10))) {
      Simulation fleet = sick(3, fault, Traffic.of(540)).workers(2).clients(clients);
      assertThat(steered(fleet, 20).successPercent())
          .isGreaterThan(roundRobin(fleet, 20).successPercent());
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 200})
  void aHealedReplicaGetsItsShareWithinTenSecondsAndNoMore(int perSecond) {
    for (Fault fault : List.of(Fault.FROZEN, Fault.FAILING, Fault.slower(10))) {
      for (double timeout : List.of(300.0, Traffic.NO_DEADLINE)) {
        Result result =
            new Simulation(3, Traffic.of(perSecond).within(timeout))
                .fault(0, fault, ONSET, 30)
                .steered(50, SEED);
        assertThat(result.from(20).until(30).share(0)).isLessThan(0.15);
        assertThat(result.from(30).share(0)).isLessThan(1);
        assertThat(result.from(40).share(0)).isBetween(0.9, 1.1);
      }
    }
  }
}
