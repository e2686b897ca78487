package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.GOODPUT;
import static io.deadlinebudget.load.chain.Metric.MOST_RUNNING;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.conditions.Arrivals.perSecond;
import static io.deadlinebudget.load.contender.Library.ADAPTIVE;
import static io.deadlinebudget.load.contender.Library.TOLD;
import static io.deadlinebudget.load.contender.Peers.NETFLIX;
import static io.deadlinebudget.load.contender.Peers.NETFLIX_FIXED_PARTITIONS;
import static io.deadlinebudget.load.contender.Peers.NETFLIX_PARTITIONS;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Work;
import io.deadlinebudget.policy.Priority;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** When calls must be shed, admission must shed the right ones. All flows call the same method. */
final class PriorityRows {
  /** A third of the standard leaf's capacity, so that twelve times as much can still be sent. */
  private static final Work WORK = Work.millis(60, 0.5);

  private static final double CAPACITY = Standard.POOL.capacity(WORK);
  private static final Duration DEADLINE = ofSeconds(1);

  private static final Flow CRITICAL =
      flow("critical", perSecond(0.3 * CAPACITY)).fromOwnSender(Priority.CRITICAL);

  static final List<Scenario> SCENARIOS =
      List.of(
          new Scenario(
              "priorities",
              "Who is shed",
              List.of(GOODPUT, SUCCESS, MOST_RUNNING),
              List.of(flood(), quietCaller(), severalCalls())));

  private PriorityRows() {}

  private static Row flood() {
    Flow background =
        flow("background", perSecond(12 * CAPACITY)).fromOwnSender(Priority.BACKGROUND);
    return Row.of(
            "flood-steady",
            "Critical at 0.3x, background at 12x, two hops",
            Standard.chain(CRITICAL, background).withLayers(2),
            ADAPTIVE,
            TOLD,
            NETFLIX_PARTITIONS,
            NETFLIX_FIXED_PARTITIONS)
        .meeting(
            Figure.success(ADAPTIVE, CRITICAL).atLeast(99.5),
            Figure.success(TOLD, CRITICAL).atLeast(99.5),
            Figure.of(TOLD, MOST_RUNNING).atMost(Standard.POOL.workers()));
  }

  private static Row quietCaller() {
    Flow quiet = flow("quiet", perSecond(0.2 * CAPACITY)).fromOwnSender(Priority.NORMAL);
    Flow flooding = flow("flooding", perSecond(4 * CAPACITY)).fromOwnSender(Priority.NORMAL);
    return Row.of(
            "quiet-caller",
            "A caller at 0.2x beside one at 4x",
            Standard.chain(quiet, flooding).withLayers(1),
            ADAPTIVE,
            TOLD,
            NETFLIX)
        .meeting(
            Figure.success(ADAPTIVE, quiet).atLeast(98), Figure.success(TOLD, quiet).atLeast(98));
  }

  /**
   * Ideally half of the requests succeed. Favouring those of one call would reach that while the
   * others' calls go to waste, so goodput is held to the same share of its ideal.
   */
  private static Row severalCalls() {
    int callsOfOneOfEach = 1 + 2 + 3 + 4;
    Arrivals each = perSecond(2 * CAPACITY / callsOfOneOfEach);
    Flow[] flows =
        IntStream.rangeClosed(1, 4)
            .mapToObj(calls -> flow(calls + "-call", each).making(calls))
            .toArray(Flow[]::new);
    Row row =
        Row.of(
            "several-calls",
            "Requests of 1 to 4 calls, 2x",
            Standard.chain(flows).withLayers(2),
            ADAPTIVE,
            TOLD,
            NETFLIX);
    for (Contender ours : List.of(ADAPTIVE, TOLD)) {
      row =
          row.meeting(
              Figure.of(ours, SUCCESS).atLeast(0.9 * 50),
              Figure.of(ours, GOODPUT).atLeast(0.9 * 100));
    }
    return row.onEverySeed();
  }

  private static Flow flow(String name, Arrivals arrivals) {
    return Flow.of(name, arrivals, WORK, DEADLINE);
  }
}
