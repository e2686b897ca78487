package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.scenario.Figure.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * One set of conditions, who is put through it, and what the library must reach.
 *
 * @param id what {@code --row} takes
 * @param contenders the library's main setup comes first
 * @param repeated whether the contenders that a target needs get every seed, and not the first only
 * @param weight about how many calls a second its busiest contender makes, retries included. It
 *     decides how many runs go side by side
 */
public record Row(
    String id,
    String label,
    Conditions conditions,
    List<Contender> contenders,
    List<Target> targets,
    boolean repeated,
    double weight) {

  public static Row of(String id, String label, Conditions conditions, Contender... contenders) {
    return new Row(
        id, label, conditions, List.of(contenders), List.of(), false, conditions.weight());
  }

  /** Adds targets. */
  Row meeting(Target... more) {
    List<Target> all = Stream.concat(targets.stream(), Stream.of(more)).toList();
    return new Row(id, label, conditions, contenders, all, repeated, weight);
  }

  /** Marks a row whose figures lie close enough to their targets for chance to matter. */
  Row onEverySeed() {
    return new Row(id, label, conditions, contenders, targets, true, weight);
  }

  /** Gives each run more room, as when retries make several calls out of one. */
  Row amplified(double times) {
    return new Row(id, label, conditions, contenders, targets, repeated, weight * times);
  }

  /** Gives each run the machine to itself. */
  Row alone() {
    return amplified(Double.POSITIVE_INFINITY);
  }

  /** Cuts the measured part short, if it is longer. */
  Row measuredAtMost(double seconds) {
    Conditions.Timing timing = conditions.timing();
    Conditions shorter =
        conditions.lasting(timing.settle(), Math.min(seconds, timing.measure()), timing.tail());
    return new Row(id, label, shorter, contenders, targets, repeated, weight);
  }

  boolean repeats(Contender contender) {
    return repeated
        && targets.stream()
            .flatMap(target -> target.figure().contenders())
            .anyMatch(contender::equals);
  }

  /** Holds the runs to the targets, but for those that need a contender who has not been run. */
  public List<Check> check(Results results) {
    List<Check> checks = new ArrayList<>();
    for (Target target : targets) {
      Figure figure = target.figure();
      if (figure.contenders().noneMatch(contender -> results.of(this, contender).isEmpty())) {
        checks.add(
            new Check(
                label + ": " + figure.ours().id(),
                figure.title(),
                figure.in(this, results),
                target.side(),
                target.bound(),
                figure.pattern()));
      }
    }
    return checks;
  }
}
