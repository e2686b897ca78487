package io.deadlinebudget.internal.admission;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.admission.Workload.Curve;
import io.deadlinebudget.internal.admission.Workload.Kind;
import io.deadlinebudget.internal.admission.Workload.Method;
import io.deadlinebudget.internal.admission.Workload.Resource;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Priority;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Traffic that a server with no admission serves well, in virtual time and on several seeds. */
class HealthyTrafficTest {
  @ParameterizedTest
  @ValueSource(ints = {200, 4000})
  void aColdServerTakesSlowCallsAtOnce(int rate) {
    Method calls = timers("get", rate, 0.5, 0, 2);

    assertUnharmed(Workload.of(rate > 1000 ? 3 : 15, calls), calls);
  }

  @ParameterizedTest
  @ValueSource(ints = {20, 90})
  void aStepInLatencyLosesNothing(int factor) {
    Method calls = timers("get", 150, 0.02, 0, 2).withSlowdown(Curve.step(1, factor, 5, 15));

    assertUnharmed(Workload.of(15, calls), calls);
  }

  @Test
  void latencyThatSwingsLosesNothing() {
    Method calls = timers("get", 150, 0.05, 1, 2).withSlowdown(Curve.swing(1, 6, 5));

    assertUnharmed(Workload.of(30, calls), calls);
  }

  @Test
  void slowCallsWithALongTailLoseNothing() {
    Method calls = timers("get", 60, 1, 1, 5);

    assertUnharmed(Workload.of(70, calls), calls);
  }

  @Test
  void aMethodThatHangsDoesNotTakeAnotherDown() {
    Method healthy = timers("a", 100, 0.01, 0.5, 1);
    Method hung = timers("b", 15, 0.01, 0.5, 5).withSlowdown(Curve.step(1, 1e6, 3, 30));

    assertUnharmed(Workload.of(30, healthy, hung), healthy);
  }

  @ParameterizedTest
  @ValueSource(ints = {30, 3000})
  void longPollsLeaveRoomForQuickCalls(int open) {
    Method quick = timers("get", 100, 0.005, 0.5, 1);
    Method polls = timers("poll", open / 20.0, 20, 0, 30);

    assertUnharmed(Workload.of(60, quick, polls), quick, polls);
  }

  @Test
  void anInMemoryMethodIsUntouchedByReportsThatOverloadTheirPool() {
    Method inMemory = timers("get", 100, 0.001, 0.5, 0.5);
    Method reports = Method.of("report", new Resource(Kind.POOL_WORKS_ON, 8), 40, 0.4, 0.1, 2);

    assertUnharmed(Workload.of(20, inMemory, reports), inMemory, reports);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSurgeWithTimeToWaitIsAllServed(boolean fixed) {
    Method calls =
        Method.of("get", new Resource(Kind.POOL_WORKS_ON, 4), 100, 0.04, 0.1, 10)
            .withLoad(Curve.step(0.5, 2.5, 3, 5));

    Outcome outcome =
        Simulation.run(
            Traffic.of(Workload.of(10, calls), 1),
            fixed ? Admission.concurrency(4) : Admission.adaptive());

    assertThat(outcome.success()).isOne();
  }

  @Test
  void aBacklogLongerThanTheQueueIsServedIfItHasTime() {
    Method calls =
        Method.of("get", new Resource(Kind.POOL_WORKS_ON, 16), 1600, 0.01, 0.3, 30)
            .withLoad(Curve.step(0.5, 4, 2, 4));

    assertUnharmed(Workload.of(5, calls), calls);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void quickCallsAreNotJudgedByTheSlowOnesOfTheirMethod(boolean fixed) {
    Method quick = timers("get", 10, 0.002, 0, 0.2);
    Method slow = timers("get", 100, 0.3, 0, 2);

    Outcome outcome =
        Simulation.run(
            Traffic.of(Workload.of(30, quick, slow), 1),
            fixed ? Admission.concurrency(50) : Admission.adaptive());

    assertThat(outcome.success()).isOne();
  }

  @Test
  void aMethodIsBackSoonAfterItsDependencyHasHung() {
    Method calls = timers("get", 200, 0.05, 0.5, 0.5).withSlowdown(Curve.step(1, 1e6, 5, 10));

    Outcome outcome = Simulation.run(Traffic.of(Workload.of(15, calls), 1), Admission.adaptive());

    assertThat(outcome.between(10.25, 15).success()).isGreaterThan(0.99);
  }

  @Test
  void trafficThatGrewWhileItsDependencyHungIsSoonAllServed() {
    Method calls =
        timers("get", 40, 0.36, 0.4, 1.6)
            .withLoad(Curve.step(0.15, 1, 39, 80))
            .withSlowdown(Curve.step(1, 1e6, 34, 45));

    Outcome outcome = Simulation.run(Traffic.of(Workload.of(60, calls), 1), Admission.adaptive());

    assertThat(outcome.between(47, 60).success()).isGreaterThan(0.99);
  }

  @Test
  void aCacheThatAnswersMoreThanALimitCouldIsLeftAlone() {
    Method calls =
        Method.of("get", new Resource(Kind.POOL_DROPS_EXPIRED, 8), 4000, 0.02, 0.5, 0.3)
            .withHits(0.5);

    assertUnharmed(Workload.of(15, calls), calls);
  }

  @Test
  void aHealthySurgeIsNotHeldBackForTheSakeOfCriticalCalls() {
    Method critical = timers("get", 20, 0.05, 0.5, 0.5).from("shop", Priority.CRITICAL);
    Method surge = timers("get", 1000, 0.1, 0.5, 0.5).withLoad(Curve.step(0.02, 1, 3, 8));

    assertUnharmed(Workload.of(8, critical, surge), critical, surge);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.1, 0.7})
  void aHealthyMethodThatStartsBesideAFloodIsNotShedWithIt(double sigma) {
    Method healthy = Method.of("a", new Resource(Kind.POOL_UNSEEN, 15), 540, 0.019, sigma, 0.3);
    Method flood = Method.of("b", new Resource(Kind.POOL_UNSEEN, 5), 1470, 0.019, 0.9, 30);

    assertUnharmed(Workload.of(60, healthy, flood), healthy);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 5, 8})
  void aBusyMethodThatStartsBesideAFloodOfAnotherPoolIsNotShedWithIt(int workers) {
    Resource own = new Resource(Kind.POOL_DROPS_EXPIRED, workers);
    Method busy = Method.of("a", own, 0.9 * workers / 0.02, 0.02, 0.7, 0.6);
    Method flood = Method.of("b", new Resource(Kind.POOL_DROPS_EXPIRED, 5), 600, 0.03, 0.5, 0.6);

    assertUnharmed(Workload.of(20, busy, flood), 20, busy);
  }

  @ParameterizedTest
  @ValueSource(doubles = {1.2, 2, 3, 8})
  void theCallsThatWaitedThroughAPauseOfTheirPoolAreServed(double pause) {
    Resource pool = new Resource(Kind.POOL_DROPS_EXPIRED, 6, 3, 3 + pause);
    Method calls = Method.of("get", pool, 168, 0.025, 0.5, 1);

    assertUnharmed(Workload.of(8 + pause, calls), calls);
  }

  @Test
  void aSurgeThatComesWithAnUnrelatedSlowdownLosesNothing() {
    Method calls =
        timers("get", 180, 0.11, 0.3, 1)
            .withLoad(Curve.step(0.86, 2.8, 10, 12))
            .withSlowdown(Curve.step(1, 5.4, 10.5, 15));

    assertUnharmed(Workload.of(20, calls), calls);
  }

  @Test
  void aDependencySoSlowThatOnlyLuckyCallsFinishKeepsThem() {
    Method calls = timers("get", 100, 0.23, 0.5, 1.3).withSlowdown(Curve.swing(1, 8.7, 20));

    assertUnharmed(Workload.of(80, calls), calls);
  }

  @Test
  void burstsThatAPoolOnlyJustAbsorbsLoseNothing() {
    Method calls =
        Method.of("get", new Resource(Kind.POOL_WORKS_ON, 8), 400, 0.02, 0.3, 1)
            .withLoad(Curve.step(0.5, 1.8, 5, 6));

    assertUnharmed(Workload.of(10, calls), calls);
  }

  private static Method timers(
      String name, double rate, double mean, double sigma, double deadline) {
    return Method.of(name, Resource.none(), rate, mean, sigma, deadline);
  }

  private static void assertUnharmed(Workload workload, Method... methods) {
    assertUnharmed(workload, 3, methods);
  }

  private static void assertUnharmed(Workload workload, int seeds, Method... methods) {
    for (long seed = 1; seed <= seeds; seed++) {
      Traffic traffic = Traffic.of(workload, seed);
      Outcome with = Simulation.run(traffic, Admission.adaptive());
      Outcome without = Simulation.run(traffic, Admission.none());
      for (Method method : methods) {
        assertThat(with.of(method).success())
            .as("seed %d: %s", seed, method)
            .isGreaterThan(without.of(method).success() - 0.01);
      }
    }
  }
}
