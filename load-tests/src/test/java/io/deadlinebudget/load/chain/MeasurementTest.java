package io.deadlinebudget.load.chain;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import java.time.Duration;
import java.util.List;
import java.util.function.DoublePredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MeasurementTest {
  private static final long MILLI = 1_000_000;
  private static final double FAULT_END = 3.5;
  private static final Flow CALLS = flow(Arrivals.perSecond(200), Work.millis(20, 0.5));
  private static final Conditions STEADY =
      Conditions.of(CALLS).with(Pool.blocking(8)).lasting(1, 2);
  private static final Conditions STALLED =
      STEADY.with(Fault.of(Fault.Kind.STALL).between(0.5, FAULT_END)).lasting(0, FAULT_END + 3);

  private static Flow flow(Arrivals arrivals, Work work) {
    return Flow.of("calls", arrivals, work, Duration.ofMillis(300));
  }

  /** Two hundred requests a second, which take 20 ms each and are OK at the given seconds. */
  private static List<Request> requests(Conditions conditions, DoublePredicate okAt) {
    return IntStream.range(0, (int) (200 * conditions.seconds()))
        .mapToObj(
            id -> {
              Request request = new Request(CALLS, 5 * MILLI * id, id);
              request.ok = okAt.test(id / 200.0);
              request.latency = 20 * MILLI;
              request.worked.set(20 * MILLI);
              return request;
            })
        .toList();
  }

  private static Measurement measure(Conditions conditions, List<Request> requests) {
    return Measurement.of(conditions, requests, 0, 0);
  }

  private static double recovery(DoublePredicate okAt) {
    return measure(STALLED, requests(STALLED, okAt)).get(Metric.RECOVERY);
  }

  @Test
  void onlyRequestsDueAfterTheSettlingCount() {
    Measurement run = measure(STEADY, requests(STEADY, second -> second >= 1.5));

    assertThat(run.get(Metric.REQUESTS)).isEqualTo(400);
    assertThat(run.get(Metric.SUCCESS)).isEqualTo(75);
    assertThat(run.get(Metric.WASTE)).isEqualTo(25);
    assertThat(run.get(Metric.GOODPUT)).isCloseTo(37.5, within(1e-6));
    assertThat(run.timeline()).startsWith(0.0, 0.0, 100.0).hasSize(8);
  }

  @Test
  void anAnswerAfterTheDeadlineIsAFailure() {
    List<Request> requests = requests(STEADY, second -> true);
    requests.forEach(request -> request.latency = request.deadline() + 1);

    Measurement run = measure(STEADY, requests);

    assertThat(run.get(Metric.GOODPUT)).isZero();
    assertThat(run.get(Metric.P50)).isNaN();
  }

  @Test
  void aLateGeneratorFlagsItsRun() {
    List<Request> requests = requests(STEADY, second -> true);
    assertThat(measure(STEADY, requests).lagged()).isFalse();

    requests.subList(300, 310).forEach(request -> request.lag = 50 * MILLI);

    assertThat(measure(STEADY, requests).lagged()).isTrue();
  }

  @Test
  void recoveryCountsUpToTheLastRelapse() {
    assertThat(recovery(second -> second >= FAULT_END)).isZero();
    assertThat(recovery(second -> second < FAULT_END + 1 || second >= FAULT_END + 1.5))
        .isCloseTo(1.5, within(1e-6));
    assertThat(recovery(second -> second < FAULT_END + 2)).isInfinite();
  }

  @Test
  void theBusiestReplicaIsTakenOverTheMeanOfAllIdleOnesIncluded() {
    List<Request> requests = requests(STEADY, second -> true);
    for (int id = 0; id < requests.size(); id++) {
      requests.get(id).leafCalls.set(1);
      requests.get(id).replica = id % 2;
    }

    assertThat(measure(STEADY.withFleet(3, 1), requests).get(Metric.BUSIEST_REPLICA))
        .isEqualTo(1.5);
  }

  @Test
  void aSeedFixesArrivalsAtTheAskedRates() {
    Conditions stepped =
        Conditions.of(flow(Arrivals.perSecond(100).from(0, 800), CALLS.work())).lasting(20, 20);
    List<Long> first = Request.plan(stepped, 1).stream().map(request -> request.due).toList();

    assertThat(first).filteredOn(due -> due < stepped.nanosAt(0)).hasSizeBetween(1_850, 2_150);
    assertThat(first).filteredOn(due -> due >= stepped.nanosAt(0)).hasSizeBetween(15_600, 16_400);
    assertThat(Request.plan(stepped, 1)).map(request -> request.due).isEqualTo(first);
    assertThat(Request.plan(stepped, 2)).map(request -> request.due).isNotEqualTo(first);
  }

  @Test
  void serviceTimesHaveTheMeanThatCapacityAssumes() {
    Pool pool = Pool.blocking(8);
    Work work = Work.millis(20, 0.7).withSlowShare(0.03);
    Conditions full =
        Conditions.of(flow(Arrivals.perSecond(pool.capacity(work)), work)).lasting(0, 200);

    double demand =
        Request.plan(full, 1).stream()
            .mapToDouble(r -> work.drawNanos(r.nextAttempt()) / 1e9)
            .sum();

    assertThat(demand / 200 / pool.workers()).isCloseTo(1, within(0.03));
  }
}
