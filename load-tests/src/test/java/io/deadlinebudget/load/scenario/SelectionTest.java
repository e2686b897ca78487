package io.deadlinebudget.load.scenario;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Lineup;
import io.deadlinebudget.load.contender.Peers;
import io.deadlinebudget.load.cost.Benchmarks;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SelectionTest {
  private static Selection select(
      String scenario, List<String> rows, List<String> contenders, Integer... seeds) {
    Selection selection = new Selection(List.of(scenario), rows, contenders, List.of(seeds), 2);
    selection.validate();
    return selection;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "all",
        "overload",
        "deadlines",
        "calm-start",
        "mixed",
        "cpu",
        "retries",
        "recovery",
        "hedging"
      })
  void aReleasedScenarioNameStillRunsSomething(String name) {
    assertThat(select(name, List.of(), List.of()).trials()).isNotEmpty();
  }

  @Test
  void everyContenderOfTheScoreboardGetsTheSameSeedsForTenSeconds() {
    List<Trial> trials =
        new Selection(List.of("scoreboard"), List.of(), List.of(), List.of(), 60).trials();

    for (Row row : ScoreboardRows.SCENARIO.rows()) {
      assertThat(row.contenders()).contains(Lineup.LIBRARY).containsAll(Lineup.PEERS);
      for (Contender contender : row.contenders()) {
        assertThat(trials)
            .filteredOn(t -> t.row().id().equals(row.id()) && t.contender().equals(contender))
            .allMatch(trial -> trial.row().conditions().timing().measure() >= 10)
            .extracting(Trial::seed)
            .isEqualTo(row.plan() == Row.Plan.IN_TURNS ? List.of(1, 2) : List.of(1, 2, 3));
      }
    }
  }

  @Test
  void theQuickFormIsTheScoreboardOnOneSeed() {
    Selection quick = select("quick", List.of(), List.of());

    assertThat(quick.trials()).isNotEmpty().allMatch(t -> t.onScoreboard() && t.seed() == 1);
    assertThat(quick.costParts()).isEmpty();
  }

  @Test
  void aRowOutsideTheDefaultRunCanBeNamedWithoutItsScenario() {
    assertThat(select(Selection.DEFAULT, List.of(), List.of()).trials())
        .extracting(trial -> trial.row().id())
        .contains("board-healthy", "load-2x")
        .doesNotContain("layers-dead");
    assertThat(select(Selection.DEFAULT, List.of("layers-dead"), List.of()).trials()).hasSize(2);
  }

  @Test
  void theCostRunsWholeOrInParts() {
    assertThat(select("cost", List.of(), List.of()).trials()).isEmpty();
    assertThat(select("cost", List.of(), List.of()).costParts()).isEqualTo(Benchmarks.PARTS);
    assertThat(select("all", List.of("locks"), List.of()).costParts()).containsExactly("locks");
  }

  @Test
  void oneContenderOfOneRowRunsBrieflyOnOtherSeeds() {
    List<Trial> trials = select("all", List.of("load-2x"), List.of("netflix"), 101, 102).trials();

    assertThat(trials)
        .extracting(Results.Key::of)
        .containsExactly(
            new Results.Key("load-2x", "netflix", 101), new Results.Key("load-2x", "netflix", 102));
    assertThat(trials).allMatch(trial -> trial.row().conditions().timing().measure() == 2);
  }

  @Test
  void thePeerThatATargetNeedsGetsTheLibrarysSeeds() {
    List<Trial> trials = select("all", List.of("healthy-3-one"), List.of()).trials();

    for (Contender contender : List.of(Library.STEERING, Peers.ROUND_ROBIN)) {
      assertThat(trials)
          .filteredOn(trial -> trial.contender().equals(contender))
          .extracting(Trial::seed)
          .containsExactly(1, 2, 3);
    }
  }

  @Test
  void aNameThatMatchesNothingIsRefusedWithThoseThatWould() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> select("retry", List.of(), List.of()))
        .withMessageContainingAll("overload, ", "but was \"retry\"");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> select("overload", List.of("stall"), List.of()))
        .withMessageContainingAll("load-2x", "but was \"stall\"");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> select("overload", List.of(), List.of("steering")))
        .withMessageContainingAll("adaptive, ", "but was \"steering\"");
  }
}
