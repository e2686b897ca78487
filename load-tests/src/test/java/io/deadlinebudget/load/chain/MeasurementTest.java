package io.deadlinebudget.load.chain;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.deadlinebudget.load.chain.Conditions.Fault;
import java.util.List;
import java.util.function.DoublePredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MeasurementTest {
  private static final long MILLI = 1_000_000;
  private static final Conditions STEADY = Conditions.of(Workload.standard(), 1).lasting(1, 2);
  private static final Conditions STALLED = STEADY.withFault(Fault.STALL).lasting(0, Fault.END + 3);

  /** Two hundred requests a second, which take 20 ms each and are OK at the given seconds. */
  private static List<Request> requests(Conditions conditions, DoublePredicate okAt) {
    return IntStream.range(0, (int) (200 * conditions.seconds()))
        .mapToObj(
            id -> {
              Request request = new Request(id, 0, 5 * MILLI * id, 300 * MILLI, id);
              request.ok = okAt.test(id / 200.0);
              request.latency = 20 * MILLI;
              request.worked.set(20 * MILLI);
              return request;
            })
        .toList();
  }

  private static double recovery(DoublePredicate okAt) {
    return Measurement.of(STALLED, requests(STALLED, okAt)).get(Metric.RECOVERY);
  }

  @Test
  void onlyRequestsDueAfterTheSettlingCount() {
    Measurement run = Measurement.of(STEADY, requests(STEADY, second -> second >= 1.5));

    assertThat(run.get(Metric.REQUESTS)).isEqualTo(400);
    assertThat(run.get(Metric.SUCCESS)).isEqualTo(75);
    assertThat(run.get(Metric.WASTE)).isEqualTo(25);
    assertThat(run.get(Metric.GOODPUT)).isCloseTo(37.5, within(1e-6));
    assertThat(run.timeline()).startsWith(0.0, 0.0, 100.0).hasSize(8);
  }

  @Test
  void anAnswerAfterTheDeadlineIsAFailure() {
    List<Request> requests = requests(STEADY, second -> true);
    requests.forEach(request -> request.latency = request.deadline + 1);

    Measurement run = Measurement.of(STEADY, requests);

    assertThat(run.get(Metric.GOODPUT)).isZero();
    assertThat(run.get(Metric.P50)).isNaN();
  }

  @Test
  void aLateGeneratorFlagsItsRun() {
    List<Request> requests = requests(STEADY, second -> true);
    assertThat(Measurement.of(STEADY, requests).lagged()).isFalse();

    requests.subList(300, 310).forEach(request -> request.lag = 50 * MILLI);

    assertThat(Measurement.of(STEADY, requests).lagged()).isTrue();
  }

  @Test
  void recoveryCountsUpToTheLastRelapse() {
    assertThat(recovery(second -> second >= Fault.END)).isZero();
    assertThat(recovery(second -> second < Fault.END + 1 || second >= Fault.END + 1.5))
        .isCloseTo(1.5, within(1e-6));
    assertThat(recovery(second -> second < Fault.END + 2)).isInfinite();
  }

  @Test
  void aSeedFixesArrivalsAtTheAskedRate() {
    Conditions twice = Conditions.of(Workload.standard(), 2).lasting(0, 20);
    List<Long> first = Request.plan(twice, 1).stream().map(request -> request.due).toList();

    assertThat(first).hasSizeBetween(15_600, 16_400);
    assertThat(Request.plan(twice, 1)).map(request -> request.due).isEqualTo(first);
    assertThat(Request.plan(twice, 2)).map(request -> request.due).isNotEqualTo(first);
  }

  @Test
  void serviceTimesHaveTheMeanThatCapacityAssumes() {
    for (Workload workload : List.of(Workload.mixed(), Workload.standard().withSlowShare(0.03))) {
      double demand =
          Request.plan(Conditions.of(workload, 1).lasting(0, 200), 1).stream()
              .mapToDouble(r -> workload.drawServiceNanos(r.method, r.nextAttempt()) / 1e9)
              .sum();

      assertThat(demand / 200 / workload.workers()).isCloseTo(1, within(0.03));
    }
  }
}
