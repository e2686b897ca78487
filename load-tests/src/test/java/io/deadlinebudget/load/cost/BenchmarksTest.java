package io.deadlinebudget.load.cost;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Checks that what the benchmarks time does work. */
class BenchmarksTest {
  @ParameterizedTest
  @EnumSource
  void aCallGetsThroughEveryStack(Stack stack) throws Exception {
    CallBenchmark benchmark = new CallBenchmark();
    benchmark.stack = stack;
    benchmark.open();
    try {
      assertThat(benchmark.call()).isEqualTo(1);
    } finally {
      benchmark.close();
    }
  }

  @Test
  void callsInFlightAreAnsweredInTurn() throws Exception {
    ScaleBenchmark benchmark = new ScaleBenchmark();
    benchmark.scale = 1;
    benchmark.open();
    try {
      for (int i = 0; i < 150; i++) {
        assertThat(benchmark.call()).isEqualTo(1);
      }
    } finally {
      benchmark.close();
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyLinkOfADuelAnswersInItsTurn(Duel duel) throws Exception {
    DuelBenchmark benchmark = new DuelBenchmark();
    benchmark.duel = duel;
    benchmark.open();
    try {
      for (int turn = 0; turn < Turns.IN_A_ROUND; turn++) {
        benchmark.takeTurn();
        for (int i = 0; i < 130; i++) {
          assertThat(benchmark.call()).isEqualTo(1);
        }
      }
    } finally {
      benchmark.close();
    }
  }

  @Test
  void aSlowSpellThatHitsAWholeRoundLeavesTheRatioAlone() {
    Turns turns = Turns.of(List.of(100.0, 90.0, 100.0, 50.0, 45.0, 50.0, 10.0, 9.0, 10.0));

    assertThat(turns.overPeer(turns.ours())).isEqualTo(0.9);
    assertThat(turns.overPeer(turns.control())).isEqualTo(1.0);
  }

  @Test
  void jmhHasGeneratedTheBenchmarks() {
    assertThat(getClass().getResourceAsStream("/META-INF/BenchmarkList"))
        .asString(UTF_8)
        .contains("CallBenchmark", "ScaleBenchmark", "DuelBenchmark");
  }
}
