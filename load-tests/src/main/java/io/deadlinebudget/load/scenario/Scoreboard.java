package io.deadlinebudget.load.scenario;

import static java.util.Comparator.comparingDouble;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.contender.Lineup;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * Works out whether the library is ever worse than a peer. The goal is success within {@link
 * #TOLERANCE} of the best contender in every row, and no peer with a smaller worst loss.
 */
public final class Scoreboard {
  /** In points of success. */
  public static final double TOLERANCE = 1;

  /**
   * One contender in one row. It takes the mean over the seeds, since a median would hide a bad
   * one.
   *
   * @param spread half of the distance between the best seed's success and the worst one's, or NaN
   *     if there was only one seed
   * @param loss the points by which the row's best contender leads it
   */
  public record Cell(double success, double spread, double backendCalls, double loss) {
    public boolean behind() {
      return loss > TOLERANCE;
    }
  }

  private final Results results;
  private final List<Row> rows;

  /** Takes the rows in which every contender has been run, and on the same seeds. */
  public Scoreboard(Results results) {
    this.results = results;
    this.rows = ScoreboardRows.SCENARIO.rows().stream().filter(this::isComplete).toList();
  }

  private boolean isComplete(Row row) {
    return !results.of(row, Lineup.LIBRARY).isEmpty()
        && columns().stream().allMatch(one -> hasTheLibrarysSeeds(row, one));
  }

  private boolean hasTheLibrarysSeeds(Row row, Contender contender) {
    return results.seeds(row, contender).equals(results.seeds(row, Lineup.LIBRARY));
  }

  public List<Row> rows() {
    return rows;
  }

  /** Returns the library, and then its peers. */
  public List<Contender> columns() {
    return Stream.concat(Stream.of(Lineup.LIBRARY), Lineup.PEERS.stream()).toList();
  }

  public Cell cell(Row row, Contender contender) {
    DoubleSummaryStatistics own = success(row, contender);
    double best =
        columns().stream().mapToDouble(one -> success(row, one).getAverage()).max().orElseThrow();
    return new Cell(
        own.getAverage(),
        own.getCount() > 1 ? (own.getMax() - own.getMin()) / 2 : Double.NaN,
        overSeeds(row, contender, run -> run.get(Metric.BACKEND_CALLS)).getAverage(),
        best - own.getAverage());
  }

  public double worstLoss(Contender contender) {
    return rows.stream().mapToDouble(row -> cell(row, contender).loss()).max().orElse(Double.NaN);
  }

  public long rowsWithinTolerance(Contender contender) {
    return rows.stream().filter(row -> !cell(row, contender).behind()).count();
  }

  /** Says whether the goal is met. There must be a row. */
  public String verdict() {
    Contender rival = Lineup.PEERS.stream().min(comparingDouble(this::worstLoss)).orElseThrow();
    long within = rowsWithinTolerance(Lineup.LIBRARY);
    double worst = worstLoss(Lineup.LIBRARY);
    return String.format(
        Locale.ROOT,
        "Goal %s: within %.0f point of the best in %d of %d rows. Worst loss %.1f points; the"
            + " smallest of a peer is %.1f (%s).",
        within == rows.size() && worst <= worstLoss(rival) ? "met" : "missed",
        TOLERANCE,
        within,
        rows.size(),
        worst,
        worstLoss(rival),
        rival.name());
  }

  /** Says how far running side by side can be trusted, or nothing if no row had a control. */
  public String validity() {
    List<Row> controlled =
        rows.stream().filter(row -> hasTheLibrarysSeeds(row, Lineup.CONTROL)).toList();
    if (controlled.isEmpty()) {
      return "";
    }
    Row noisiest = controlled.stream().max(comparingDouble(this::controlGap)).orElseThrow();
    List<Measurement> runs =
        controlled.stream()
            .flatMap(row -> row.contenders().stream().flatMap(one -> results.of(row, one).stream()))
            .toList();
    return String.format(
        Locale.ROOT,
        "Side by side, the CPU was at most %s busy, and a generator at most %s late at p99. A second"
            + " copy of the library came within %.0f point of the first in %d of %d rows, and"
            + " differed most, by %.1f, in \"%s\".",
        highest(runs, Metric.CPU),
        highest(runs, Metric.LAG),
        TOLERANCE,
        controlled.stream().filter(row -> controlGap(row) <= TOLERANCE).count(),
        controlled.size(),
        controlGap(noisiest),
        noisiest.label());
  }

  private double controlGap(Row row) {
    return Math.abs(
        success(row, Lineup.LIBRARY).getAverage() - success(row, Lineup.CONTROL).getAverage());
  }

  private static String highest(List<Measurement> runs, Metric metric) {
    return metric.format(runs.stream().mapToDouble(run -> run.get(metric)).max().orElseThrow());
  }

  private DoubleSummaryStatistics success(Row row, Contender contender) {
    return overSeeds(row, contender, row::score);
  }

  private DoubleSummaryStatistics overSeeds(
      Row row, Contender contender, ToDoubleFunction<Measurement> figure) {
    return results.of(row, contender).stream().mapToDouble(figure).summaryStatistics();
  }
}
