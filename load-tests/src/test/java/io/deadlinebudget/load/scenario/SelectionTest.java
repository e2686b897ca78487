package io.deadlinebudget.load.scenario;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.contender.Library;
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
