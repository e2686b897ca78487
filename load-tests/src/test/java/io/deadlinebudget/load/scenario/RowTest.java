package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Peers;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RowTest {
  private static final Figure OURS = Figure.of(Library.DEFAULTS, SUCCESS);
  private static final Row ROW =
      Row.of("row", "A row", Standard.chain(1), Library.DEFAULTS, Peers.NATIVE, Peers.STOCK)
          .meeting(OURS.atLeast(99), OURS.less(Peers.NATIVE, Peers.STOCK).atLeast(-0.5));

  private final Results results = new Results();

  private void ran(Contender contender, int seed, Map<Metric, Double> figures) {
    results.put(
        new Results.Key(ROW.id(), contender.id(), seed),
        new Measurement(figures, Map.of(), List.of()));
  }

  @Test
  void theMedianSeedIsHeldToTheTargetAndToTheBestPeer() {
    ran(Library.DEFAULTS, 1, Map.of(SUCCESS, 50.0));
    ran(Library.DEFAULTS, 2, Map.of(SUCCESS, 99.0));
    ran(Library.DEFAULTS, 3, Map.of(SUCCESS, 100.0));
    ran(Peers.NATIVE, 1, Map.of(SUCCESS, 100.0));
    ran(Peers.STOCK, 1, Map.of(SUCCESS, 80.0));

    assertThat(ROW.check(results))
        .extracting(Check::measured, Check::passed)
        .containsExactly(tuple(99.0, true), tuple(-1.0, false));
  }

  @Test
  void aFigureThatARunLacksIsAMissAndOneThatNeedsAnotherRunIsLeftOut() {
    ran(Library.DEFAULTS, 1, Map.of());

    assertThat(ROW.check(results)).hasSize(1).noneMatch(Check::passed);
  }

  @Test
  void everyRowHasAnIdOfItsOwnAndRunsWhomItsTargetsNeed() {
    List<Row> rows = Scenarios.ALL.stream().flatMap(scenario -> scenario.rows().stream()).toList();

    assertThat(rows).extracting(Row::id).doesNotHaveDuplicates();
    for (Row row : rows) {
      assertThat(row.targets())
          .allSatisfy(
              target -> assertThat(target.figure().contenders()).isSubsetOf(row.contenders()));
    }
  }
}
