package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.cost.Benchmarks;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/**
 * What the command line asks for. An empty list of rows, contenders or seeds leaves the choice to
 * the scenarios.
 *
 * @param rows the ids of rows or of parts of the cost, or their first words
 * @param seeds every contender gets each of them
 * @param seconds the longest that a run is measured
 */
public record Selection(
    List<String> scenarios,
    List<String> rows,
    List<String> contenders,
    List<Integer> seeds,
    double seconds) {
  /** What runs unless a scenario is named. A row that is named is looked for in all of them. */
  public static final String DEFAULT = "default";

  private static final String ALL = "all";

  /** The rows of the scoreboard that run side by side, on one seed. */
  private static final String QUICK = "quick";

  private static final String COST = "cost";

  /** The scoreboard, the targets of admission that it does not hold, and the cost. */
  private static final Set<String> BY_DEFAULT =
      Set.of("scoreboard", "overload", "deadlines", "cache-hits", "priorities", "harm", COST);

  /** The seeds of the figures in the manual. Tune on others. */
  private static final List<Integer> RECORDED_SEEDS = List.of(1, 2, 3);

  /** Refuses a name that matches nothing, and says which there are. */
  public void validate() {
    List<String> names =
        Stream.concat(
                Scenarios.ALL.stream().map(Scenario::name), Stream.of(COST, QUICK, DEFAULT, ALL))
            .toList();
    require("scenario must be", scenarios, names, String::equals);
    List<String> ids = Stream.concat(scenarioRows().map(Row::id), scenarioCosts()).toList();
    require("row must be, or begin,", rows, ids, Selection::begins);
    List<String> entered =
        chosenRows()
            .flatMap(row -> row.contenders().stream())
            .map(Contender::id)
            .distinct()
            .toList();
    require("contender must be", contenders, entered, String::equals);
    if (!(seconds > 0)) {
      throw new IllegalArgumentException("seconds must be positive, but was " + seconds);
    }
  }

  /** Lists the runs. Contenders take turns, so that a slow spell of the machine hits them alike. */
  public List<Trial> trials() {
    List<Trial> trials = new ArrayList<>();
    for (Row row : chosenRows().toList()) {
      for (int seed : seedsOf(row)) {
        row.contenders().stream()
            .filter(contender -> contenders.isEmpty() || contenders.contains(contender.id()))
            .filter(
                contender -> !seeds.isEmpty() || row.gives(RECORDED_SEEDS.indexOf(seed), contender))
            .forEach(
                contender -> trials.add(new Trial(row.measuredAtMost(seconds), contender, seed)));
      }
    }
    return trials;
  }

  private List<Integer> seedsOf(Row row) {
    if (!seeds.isEmpty()) {
      return seeds;
    }
    boolean quick = isQuick(row) && !wants(ScoreboardRows.SCENARIO.name());
    return quick ? RECORDED_SEEDS.subList(0, 1) : RECORDED_SEEDS;
  }

  private boolean isQuick(Row row) {
    return scenarios.contains(QUICK) && row.plan() == Row.Plan.SIDE_BY_SIDE;
  }

  /** Returns the parts of the cost. They have no contenders, so naming one leaves them out. */
  public List<String> costParts() {
    return contenders.isEmpty() ? scenarioCosts().filter(this::wantsRow).toList() : List.of();
  }

  private Stream<Row> chosenRows() {
    return scenarioRows().filter(row -> wantsRow(row.id()));
  }

  private Stream<Row> scenarioRows() {
    return Scenarios.ALL.stream()
        .flatMap(
            scenario ->
                scenario.rows().stream().filter(row -> wants(scenario.name()) || isQuick(row)));
  }

  private Stream<String> scenarioCosts() {
    return wants(COST) ? Benchmarks.PARTS.stream() : Stream.empty();
  }

  private boolean wants(String scenario) {
    return scenarios.contains(ALL)
        || scenarios.contains(scenario)
        || (scenarios.contains(DEFAULT) && (BY_DEFAULT.contains(scenario) || !rows.isEmpty()));
  }

  private boolean wantsRow(String id) {
    return rows.isEmpty() || rows.stream().anyMatch(name -> begins(id, name));
  }

  /** Whole words only, so that "cut-new-10" does not also name "cut-new-100". */
  private static boolean begins(String id, String name) {
    return (id + "-").startsWith(name + "-");
  }

  private static void require(
      String rule, List<String> given, List<String> known, BiPredicate<String, String> matches) {
    for (String name : given) {
      if (known.stream().noneMatch(one -> matches.test(one, name))) {
        throw new IllegalArgumentException(
            "%s one of %s, but was \"%s\"".formatted(rule, String.join(", ", known), name));
      }
    }
  }
}
