package io.deadlinebudget.internal.admission;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.admission.Workload.Curve;
import io.deadlinebudget.internal.admission.Workload.Kind;
import io.deadlinebudget.internal.admission.Workload.Method;
import io.deadlinebudget.internal.admission.Workload.Resource;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Priority;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * What admission achieves in overload, in virtual time. Eight workers take 20 ms a call. Each
 * figure is the median of three seeds, over the ten seconds that follow the first three.
 */
class OverloadTest {
  private static final int WORKERS = 8;
  private static final double CAPACITY = 400;
  private static final double SECONDS_MEASURED = 10;

  private final Resource pool = new Resource(Kind.POOL_DROPS_EXPIRED, WORKERS);

  static Stream<Admission> bothKinds() {
    return Stream.of(Admission.adaptive(), Admission.concurrency(WORKERS));
  }

  @ParameterizedTest
  @EnumSource(names = "NO_BOTTLENECK", mode = EnumSource.Mode.EXCLUDE)
  void goodputHoldsAtFourTimesTheCapacityOfEveryKindOfBottleneck(Kind kind) {
    Method calls = Method.of("get", new Resource(kind, WORKERS), 4 * CAPACITY, 0.02, 0.5, 0.3);

    assertThat(run(Admission.adaptive(), calls).median(OverloadTest::goodput)).isGreaterThan(0.95);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void successesAndFailuresAreBothQuickAtTwiceTheCapacity(Admission admission) {
    Runs runs = run(admission, calls(2, 0.3));

    assertThat(runs.median(OverloadTest::goodput)).isGreaterThan(0.95);
    assertThat(runs.median(run -> run.millisToSucceed(0.5))).isLessThan(26);
    assertThat(runs.median(run -> run.millisToSucceed(0.99))).isLessThan(80);
    assertThat(runs.median(run -> run.millisToFail(0.5))).isLessThan(10);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void longDeadlinesDoNotCrowdOutShortOnes(Admission admission) {
    Method hurried = calls(1, 0.1);
    Method patient = calls(1, 1);

    assertThat(
            run(admission, hurried, patient)
                .median(run -> run.of(hurried).success() / run.of(patient).success()))
        .isGreaterThan(0.9);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void criticalCallsSurviveAFloodOfBackgroundOnes(Admission admission) {
    Method critical = calls(0.3, 0.3).from("shop", Priority.CRITICAL);
    Method flood = calls(12, 0.3).from("shop", Priority.BACKGROUND);

    assertThat(run(admission, critical, flood).median(run -> run.of(critical).success()))
        .isGreaterThan(0.995);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void aCriticalMethodSurvivesAPatientFloodOfAnotherMethod(Admission admission) {
    Method checkout =
        Method.of("checkout", pool, 0.3 * CAPACITY, 0.02, 0.5, 0.3).from("shop", Priority.CRITICAL);
    Method export = calls(3, 30).from("batch", Priority.BACKGROUND);

    assertThat(run(admission, checkout, export).median(run -> run.of(checkout).success()))
        .isGreaterThan(0.99);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void aQuietCallerIsServedBesideOneThatFloods(Admission admission) {
    Method quiet = calls(0.3, 0.3).from("quiet", Priority.NORMAL);

    assertThat(run(admission, quiet, calls(4, 0.3)).median(run -> run.of(quiet).success()))
        .isGreaterThan(0.98);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void twoCallersThatFloodGetEqualShares(Admission admission) {
    Method big = calls(4, 0.3).from("big", Priority.NORMAL);
    Method small = calls(1, 0.3).from("small", Priority.NORMAL);

    assertThat(
            run(admission, big, small)
                .median(run -> (double) run.of(small).answered() / (double) run.of(big).answered()))
        .isBetween(0.85, 1.15);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void theCallsOfOneRequestAreServedOrShedTogether(Admission admission) {
    assertThat(run(admission, calls(2, 0.3).withFanOut(4)).median(Outcome::requestSuccess))
        .isGreaterThan(0.9 * 0.5);
  }

  @ParameterizedTest
  @MethodSource("bothKinds")
  void successIsBackSoonAfterATwentyfoldSlowdown(Admission admission) {
    Method calls = calls(0.7, 0.3).withSlowdown(Curve.step(1, 20, 3.5, 6.5));

    assertThat(run(admission, calls).median(run -> run.between(7.5, 8.5).success()))
        .isGreaterThan(0.95);
  }

  @Test
  void criticalCallsAreSafeThreeDeadlinesAfterAColdStartIntoAFlood() {
    Method critical = Method.of("get", pool, 40, 0.06, 0.5, 0.9).from("shop", Priority.CRITICAL);
    Method flood = Method.of("get", pool, 1600, 0.06, 0.5, 0.9).from("batch", Priority.BACKGROUND);

    assertThat(run(Admission.adaptive(), critical, flood).median(run -> run.of(critical).success()))
        .isGreaterThan(0.995);
  }

  @Test
  void criticalCallsSurviveTheFirstTenSecondsOfAFlood() {
    Method critical = Method.of("get", pool, 40, 0.06, 0.5, 1).from("shop", Priority.CRITICAL);
    Method flood =
        Method.of("get", pool, 1600, 0.06, 0.5, 1)
            .from("batch", Priority.BACKGROUND)
            .withLoad(Curve.step(0.025, 1, 3, 3 + SECONDS_MEASURED));

    assertThat(run(Admission.adaptive(), critical, flood).median(run -> run.of(critical).success()))
        .isGreaterThan(0.995);
  }

  @Test
  void findingTheLimitOfTwoCoresLeavesThemBusy() {
    Method calls = Method.of("get", new Resource(Kind.CORES_STOP, 2), 200, 0.02, 0.3, 0.6);

    assertThat(
            run(Admission.adaptive(), calls).median(run -> run.usefulWork() / 2 / SECONDS_MEASURED))
        .isGreaterThan(0.97);
  }

  @Test
  void aLimitHoldsWhenHalfOfTheCallsSkipThePool() {
    assertThat(run(Admission.adaptive(), calls(4, 0.3).withHits(0.5)).median(OverloadTest::goodput))
        .isGreaterThan(0.95);
  }

  @Test
  void methodsThatStartColdIntoOnePoolKeepItBusy() {
    Resource shared = new Resource(Kind.POOL_DROPS_EXPIRED, 32);

    Runs runs =
        run(
            Admission.adaptive(),
            Method.of("a", shared, 1070, 0.01, 0.7, 1.5),
            Method.of("b", shared, 380, 0.08, 0.7, 1.5),
            Method.of("c", shared, 76, 0.3, 0.7, 1.5));

    assertThat(runs.median(run -> run.usefulWork() / 32 / SECONDS_MEASURED)).isGreaterThan(0.9);
    assertThat(runs.median(Outcome::success)).isGreaterThan(0.45);
  }

  private Method calls(double load, double deadline) {
    return Method.of("get", pool, load * CAPACITY, 0.02, 0.5, deadline);
  }

  private static double goodput(Outcome run) {
    return run.usefulWork() / WORKERS / SECONDS_MEASURED;
  }

  private static Runs run(Admission admission, Method... methods) {
    Workload workload = Workload.of(3 + SECONDS_MEASURED, methods);
    return new Runs(
        LongStream.rangeClosed(1, 3)
            .mapToObj(
                seed ->
                    Simulation.run(Traffic.of(workload, seed), admission)
                        .between(3, workload.seconds()))
            .toList());
  }

  private record Runs(List<Outcome> outcomes) {
    double median(ToDoubleFunction<Outcome> figure) {
      return outcomes.stream().mapToDouble(figure).sorted().toArray()[outcomes.size() / 2];
    }
  }
}
