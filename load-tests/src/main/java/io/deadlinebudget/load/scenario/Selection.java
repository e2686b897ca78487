package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.cost.Benchmarks;
import java.util.ArrayList;
import java.util.List;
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
  public static final String ALL = "all";
  private static final String COST = "cost";

  /** The seeds of the figures in the manual. Tune on others. */
  private static final List<Integer> RECORDED_SEEDS = List.of(1, 2, 3);

  /** Refuses a name that matches nothing, and says which there are. */
  public void validate() {
    List<String> names =
        Stream.concat(Scenarios.ALL.stream().map(Scenario::name), Stream.of(COST, ALL)).toList();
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
      for (int seed : seeds.isEmpty() ? RECORDED_SEEDS : seeds) {
        boolean forAll = !seeds.isEmpty() || seed == RECORDED_SEEDS.get(0);
        row.contenders().stream()
            .filter(contender -> contenders.isEmpty() || contenders.contains(contender.id()))
            .filter(contender -> forAll || row.repeats(contender))
            .forEach(
                contender -> trials.add(new Trial(row.measuredAtMost(seconds), contender, seed)));
      }
    }
    return trials;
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
        .filter(scenario -> wants(scenario.name()))
        .flatMap(scenario -> scenario.rows().stream());
  }

  private Stream<String> scenarioCosts() {
    return wants(COST) ? Benchmarks.PARTS.stream() : Stream.empty();
  }

  private boolean wants(String scenario) {
    return scenarios.contains(ALL) || scenarios.contains(scenario);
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
