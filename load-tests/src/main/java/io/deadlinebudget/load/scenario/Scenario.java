package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Conditions;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Cases that answer one question, and can be run alone.
 *
 * @param name what {@code -Dscenario} takes
 * @param columns the figures that its table shows
 */
public record Scenario(String name, String title, List<Metric> columns, List<Case> cases) {
  /** How many seeds a figure needs to be held to a target. */
  public static final int SEEDS = 3;

  /**
   * One set of conditions, and who is put through it.
   *
   * @param judged those that a target needs, which get every seed
   * @param others those that get the first seed only, to save time
   */
  public record Case(
      String label, Conditions conditions, List<Contender> judged, List<Contender> others) {

    public List<Contender> contenders() {
      return Stream.concat(judged.stream(), others.stream()).toList();
    }
  }

  /** One run that is yet to be made. */
  public record Trial(Case of, Contender contender, int seed) {}

  /** Lists the runs. Contenders take turns, so that a slow spell of the machine hits them alike. */
  public List<Trial> trials() {
    List<Trial> trials = new ArrayList<>();
    for (int seed = 1; seed <= SEEDS; seed++) {
      for (Case of : cases) {
        for (Contender contender : seed == 1 ? of.contenders() : of.judged()) {
          trials.add(new Trial(of, contender, seed));
        }
      }
    }
    return trials;
  }
}
