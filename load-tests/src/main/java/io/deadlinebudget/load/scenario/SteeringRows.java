package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.BUSIEST_REPLICA;
import static io.deadlinebudget.load.chain.Metric.LEAF_CALLS;
import static io.deadlinebudget.load.chain.Metric.P50;
import static io.deadlinebudget.load.chain.Metric.P99_OF_ALL;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.conditions.Arrivals.perSecond;
import static io.deadlinebudget.load.contender.Library.STEERING;
import static io.deadlinebudget.load.contender.Library.STEERING_ALONE;
import static io.deadlinebudget.load.contender.Peers.LEAST_REQUEST;
import static io.deadlinebudget.load.contender.Peers.OUTLIER_DETECTION;
import static io.deadlinebudget.load.contender.Peers.ROUND_ROBIN;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Policy;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import java.util.List;
import java.util.stream.Stream;

/**
 * Steering must avoid a sick replica from the moment of its fault, and do a healthy fleet no harm.
 */
final class SteeringRows {
  private static final List<Integer> FLEETS = List.of(3, 10);
  private static final Fault FROZEN = Fault.of(Fault.Kind.FREEZE);
  private static final Fault FAILING = Fault.errors(1);
  private static final Policy HEDGED = Policy.hedges(2, 50);

  /** A call to a frozen replica never fails by itself, so only an attempt's timeout retries it. */
  private static final Policy RETRIED = Policy.retries(3, 5).withAttemptTimeout(100);

  static final List<Scenario> SCENARIOS =
      List.of(
          new Scenario(
              "sick-replica",
              "One sick replica",
              List.of(SUCCESS, LEAF_CALLS, P99_OF_ALL),
              FLEETS.stream().flatMap(SteeringRows::oneSickOf).toList()),
          new Scenario(
              "healthy-replicas",
              "Healthy replicas at 0.9x",
              List.of(SUCCESS, P50, P99_OF_ALL, BUSIEST_REPLICA),
              FLEETS.stream()
                  .flatMap(size -> Stream.of(healthy(size, 1), healthy(size, 20)))
                  .toList()));

  private SteeringRows() {}

  private static Stream<Row> oneSickOf(int replicas) {
    return Stream.of(
        oneAttempt("frozen", replicas, FROZEN),
        oneAttempt("failing", replicas, FAILING),
        moreAttempts("frozen", "retried", replicas, FROZEN, RETRIED),
        moreAttempts("frozen", "hedged", replicas, FROZEN, HEDGED),
        moreAttempts("failing", "retried", replicas, FAILING, RETRIED),
        moreAttempts("failing", "hedged", replicas, FAILING, HEDGED),
        row(
                "slow-" + replicas,
                "1 of " + replicas + " ten times slower",
                sick(replicas, 200, Fault.slowdown(10)))
            .meeting(Figure.of(STEERING, P99_OF_ALL).over(ROUND_ROBIN).atMost(0.4))
            // On a busy machine the p99 of a 10 ms call would be that of the machine.
            .amplified(2),
        row(
                "trickle-" + replicas,
                "1 of " + replicas + " frozen, hedged, 10 calls a second",
                sick(replicas, 10, FROZEN).with(HEDGED).lasting(2, 30))
            .meeting(Figure.of(STEERING, SUCCESS).atLeast(99))
            .onEverySeed());
  }

  private static Row oneAttempt(String sickness, int replicas, Fault fault) {
    Figure success = Figure.of(STEERING, SUCCESS);
    return Row.of(
            sickness + "-once-" + replicas,
            "1 of %d %s, no retries".formatted(replicas, sickness),
            sick(replicas, 200, fault),
            STEERING,
            STEERING_ALONE,
            ROUND_ROBIN,
            OUTLIER_DETECTION,
            LEAST_REQUEST)
        .meeting(
            success.atLeast(99),
            success.less(ROUND_ROBIN, OUTLIER_DETECTION, LEAST_REQUEST).atLeast(0));
  }

  private static Row moreAttempts(
      String sickness, String how, int replicas, Fault fault, Policy policy) {
    return row(
            sickness + "-" + how + "-" + replicas,
            "1 of %d %s, %s".formatted(replicas, sickness, how),
            sick(replicas, 200, fault).with(policy))
        .meeting(
            Figure.of(STEERING, SUCCESS).atLeast(99.9),
            Figure.of(STEERING, LEAF_CALLS).atMost(1.05));
  }

  private static Conditions sick(int replicas, double rate, Fault fault) {
    return Conditions.of(Flow.of("calls", perSecond(rate), Work.millis(10, 0.1), ofMillis(300)))
        .withFleet(replicas, 1)
        .with(fault.onReplica(0))
        .lasting(2, 10);
  }

  private static Row healthy(int replicas, int clients) {
    Pool pool = Pool.blocking(4);
    Work work = Work.millis(80, 0.5);
    Flow calls =
        Flow.of("calls", perSecond(0.9 * replicas * pool.capacity(work)), work, ofSeconds(1));
    return row(
            "healthy-%d-%s".formatted(replicas, clients == 1 ? "one" : "many"),
            "%d replicas, %s".formatted(replicas, clients == 1 ? "1 client" : clients + " clients"),
            Conditions.of(calls).withFleet(replicas, clients).with(pool).lasting(2, 10))
        .meeting(
            Figure.of(STEERING, SUCCESS).less(ROUND_ROBIN).atLeast(0),
            Figure.of(STEERING, P99_OF_ALL).over(ROUND_ROBIN).atMost(1),
            Figure.of(STEERING, BUSIEST_REPLICA).atMost(1.2))
        .onEverySeed();
  }

  private static Row row(String id, String label, Conditions conditions) {
    return Row.of(id, label, conditions, STEERING, ROUND_ROBIN, OUTLIER_DETECTION, LEAST_REQUEST);
  }
}
