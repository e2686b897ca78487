package io.deadlinebudget.load.scenario;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.contender.Lineup;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.report.Report;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScoreboardTest {
  private static final List<Row> ROWS = ScoreboardRows.SCENARIO.rows();
  private static final Row FIRST = ROWS.get(0);
  private static final Row SECOND = ROWS.get(1);
  private static final Contender STOCK = Lineup.PEERS.get(0);

  private final Results results = new Results();

  /** Records a run for each of the successes, on the seeds from 0 up. */
  private void ran(Row row, Contender contender, double... successes) {
    for (int seed = 0; seed < successes.length; seed++) {
      results.put(
          new Results.Key(row.id(), contender.id(), seed),
          new Measurement(
              Map.of(Metric.SUCCESS, successes[seed], Metric.BACKEND_CALLS, 1.5),
              Map.of("critical", 100 - successes[seed]),
              List.of()));
    }
  }

  private void peersRan(Row row, double... successes) {
    Lineup.PEERS.forEach(peer -> ran(row, peer, successes));
  }

  @Test
  void aCellHasTheMeanAndTheSpreadOfItsSeedsAndItsDistanceFromTheBest() {
    peersRan(FIRST, 80, 80, 80);
    ran(FIRST, STOCK, 100, 100, 100);
    ran(FIRST, Lineup.LIBRARY, 100, 100, 70);

    assertThat(new Scoreboard(results).cell(FIRST, Lineup.LIBRARY))
        .isEqualTo(new Scoreboard.Cell(90, 15, 1.5, 10));
  }

  @Test
  void theGoalIsMetWhenTheLibraryIsCloseEverywhereAndEveryPeerLosesMoreSomewhere() {
    peersRan(FIRST, 100);
    ran(FIRST, Lineup.LIBRARY, 99);
    peersRan(SECOND, 50);
    ran(SECOND, Lineup.LIBRARY, 100);

    assertThat(new Scoreboard(results).verdict())
        .startsWith("Goal met")
        .contains("2 of 2 rows", "Worst loss 1.0 points", "is 50.0");

    ran(FIRST, Lineup.LIBRARY, 98.9);
    assertThat(new Scoreboard(results).verdict()).startsWith("Goal missed").contains("1 of 2 rows");
  }

  @Test
  void theGoalIsMissedWhenAPeersWorstLossIsSmaller() {
    peersRan(FIRST, 50);
    ran(FIRST, STOCK, 100);
    ran(FIRST, Lineup.LIBRARY, 99.5);

    assertThat(new Scoreboard(results).verdict())
        .startsWith("Goal missed")
        .contains("1 of 1 rows", "is 0.0 (Stock gRPC)");
  }

  @Test
  void aRowIsLeftOutUntilEveryContenderHasHadTheSameSeeds() {
    peersRan(FIRST, 100);
    ran(FIRST, Lineup.LIBRARY, 100, 100);
    assertThat(new Scoreboard(results).rows()).isEmpty();

    peersRan(FIRST, 100, 100);
    assertThat(new Scoreboard(results).rows()).containsExactly(FIRST);
  }

  @Test
  void theControlShowsTheNoiseAndIsNoRival() {
    peersRan(FIRST, 50);
    ran(FIRST, Lineup.LIBRARY, 90);
    ran(FIRST, Lineup.CONTROL, 93);

    Scoreboard board = new Scoreboard(results);
    assertThat(board.worstLoss(Lineup.LIBRARY)).isZero();
    assertThat(board.validity()).contains("0 of 1 rows", "by 3.0");
  }

  @Test
  void aFloodIsScoredOnItsCriticalCalls() {
    Row flood = ROWS.get(ROWS.size() - 1);
    peersRan(flood, 20);
    ran(flood, Lineup.LIBRARY, 25);

    assertThat(new Scoreboard(results).cell(flood, Lineup.LIBRARY).success()).isEqualTo(75);
  }

  @Test
  void theReportOpensWithAGridThatMarksALossWithoutColour(@TempDir Path out) throws Exception {
    peersRan(FIRST, 100, 100);
    ran(FIRST, Lineup.LIBRARY, 96, 98);

    String text = Report.write(out, Scenarios.ALL, results, Costs.NONE);

    assertThat(text).startsWith("## Is it ever worse?").containsOnlyOnce("97.0 (1.0) 1.50x behind");
    Path grid = out.resolve("scoreboard.svg");
    assertThat(Files.readString(out.resolve("report.html")))
        .contains("</h1>\n" + Files.readString(grid));
    String words =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(grid.toFile())
            .getDocumentElement()
            .getTextContent();
    assertThat(words).containsIgnoringWhitespaces(FIRST.label() + "▽ 97.0 ±1.0 1.50× 100.0");
  }
}
