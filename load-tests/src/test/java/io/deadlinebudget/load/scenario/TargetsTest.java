package io.deadlinebudget.load.scenario;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Peers;
import io.deadlinebudget.load.scenario.Scenario.Trial;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TargetsTest {
  private final Results results = new Results();

  private void flakyLeaf(Contender contender, int seed, double success, double calls) {
    results.add(
        new Trial(Scenarios.FLAKY_LEAF, contender, seed),
        new Measurement(Map.of(Metric.SUCCESS, success, Metric.LEAF_CALLS, calls), List.of()));
  }

  @Test
  void theMedianSeedDecidesATarget() {
    flakyLeaf(Library.RETRIES, 1, 50, 1.0);
    flakyLeaf(Library.RETRIES, 2, 99, 1.4);
    flakyLeaf(Library.RETRIES, 3, 100, 1.31);

    assertThat(Targets.of(results))
        .extracting(Check::measured, Check::passed)
        .containsExactly(tuple(99.0, true), tuple(1.31, false));
  }

  @Test
  void aFigureThatIsMissingIsAMiss() {
    flakyLeaf(Peers.NATIVE_RETRY, 1, 100, 1.25);

    assertThat(Targets.of(results)).hasSize(2).noneMatch(Check::passed);
  }

  @Test
  void aPeerThatDoesBetterIsNamed() {
    flakyLeaf(Library.RETRIES, 1, 99, 1.24);
    flakyLeaf(Peers.NATIVE_RETRY, 1, 100, 1.25);

    assertThat(PeerWins.of(Scenarios.RETRIES, results))
        .containsExactly(
            new PeerWins.Win(
                "20% errors", "Success", Peers.NATIVE_RETRY.name(), "100.00%", "99.00%"));
  }
}
