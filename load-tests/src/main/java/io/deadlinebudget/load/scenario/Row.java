package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.scenario.Figure.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One set of conditions, who is put through it, and what the library must reach.
 *
 * @param id what {@code --row} takes
 * @param contenders the library's main setup comes first
 * @param weight about how many calls a second its busiest contender makes, retries included. It
 *     decides how many runs go side by side
 * @param scored the flow whose success the scoreboard shows, or null for all of them
 */
public record Row(
    String id,
    String label,
    Conditions conditions,
    List<Contender> contenders,
    List<Target> targets,
    Plan plan,
    double weight,
    @Nullable Flow scored) {

  /** Who gets which of the recorded seeds, and when. */
  public enum Plan {
    /** Every contender gets the first seed. */
    ONCE,
    /** The same, and those that a target needs get the others too. */
    TARGETS_ON_EVERY_SEED,
    /** All contenders get each seed in the same seconds, and so share the machine's noise too. */
    SIDE_BY_SIDE,
    /** They run one after another, which takes so long that they get only two seeds. */
    IN_TURNS
  }

  public static Row of(String id, String label, Conditions conditions, Contender... contenders) {
    return new Row(
        id,
        label,
        conditions,
        List.of(contenders),
        List.of(),
        Plan.ONCE,
        conditions.weight(),
        null);
  }

  /** Adds targets. */
  Row meeting(Target... more) {
    List<Target> all = Stream.concat(targets.stream(), Stream.of(more)).toList();
    return new Row(id, label, conditions, contenders, all, plan, weight, scored);
  }

  Row planned(Plan changed) {
    return new Row(id, label, conditions, contenders, targets, changed, weight, scored);
  }

  /** Marks a row whose figures lie close enough to their targets for chance to matter. */
  Row onEverySeed() {
    return planned(Plan.TARGETS_ON_EVERY_SEED);
  }

  /** Leaves the other flows out of the score, because they cannot succeed or matter less. */
  Row scoredOn(Flow flow) {
    return new Row(id, label, conditions, contenders, targets, plan, weight, flow);
  }

  /** Gives each run more room, as when retries make several calls out of one. */
  Row amplified(double times) {
    return new Row(id, label, conditions, contenders, targets, plan, weight * times, scored);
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
    return new Row(id, label, shorter, contenders, targets, plan, weight, scored);
  }

  /** Returns whether a contender gets the recorded seed with that index. */
  boolean gives(int seedIndex, Contender contender) {
    return switch (plan) {
      case ONCE -> seedIndex == 0;
      case TARGETS_ON_EVERY_SEED -> seedIndex == 0 || aTargetNeeds(contender);
      case SIDE_BY_SIDE -> true;
      case IN_TURNS -> seedIndex < 2;
    };
  }

  private boolean aTargetNeeds(Contender contender) {
    return targets.stream()
        .flatMap(target -> target.figure().contenders())
        .anyMatch(contender::equals);
  }

  /** Returns the percentage that succeeded of the requests that the scoreboard counts. */
  public double score(Measurement run) {
    return scored == null ? run.get(Metric.SUCCESS) : run.success(scored.name());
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
