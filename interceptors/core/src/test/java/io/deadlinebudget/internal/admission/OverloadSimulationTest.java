package io.deadlinebudget.internal.admission;

import static io.deadlinebudget.internal.admission.Workload.BASELINE;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.admission.Simulation.Outcome;
import io.deadlinebudget.internal.admission.Workload.Kind;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What admission achieves in virtual time. Each figure is the median of three seeds. */
class OverloadSimulationTest {
  private static final Workload ROOMY = Workload.of("roomy", 200, 1, new Kind(1, 0.020, 0.5));

  static Stream<Arguments> everyWorkload() {
    return Workload.ALL.stream()
        .flatMap(workload -> Stream.of(false, true).map(mode -> Arguments.of(workload, mode)));
  }

  @ParameterizedTest(name = "{0}, adaptive: {1}")
  @MethodSource("everyWorkload")
  void aServerBelowItsCapacityLosesNextToNothing(Workload workload, boolean adaptive) {
    assertThat(steady(workload, adaptive, 0.8).median(Outcome::success)).isGreaterThan(0.999);
  }

  @ParameterizedTest(name = "{0}, adaptive: {1}")
  @MethodSource("everyWorkload")
  void aServerAtItsCapacityStaysBusy(Workload workload, boolean adaptive) {
    assertThat(steady(workload, adaptive, 1).median(Outcome::goodput)).isGreaterThan(0.95);
  }

  @ParameterizedTest(name = "{0}, adaptive: {1}")
  @MethodSource("everyWorkload")
  void goodputHoldsAtTwiceAndFourTimesTheCapacity(Workload workload, boolean adaptive) {
    for (int load : new int[] {2, 4}) {
      Runs runs = steady(workload, adaptive, load);
      assertThat(runs.median(Outcome::goodput)).as("goodput at %dx", load).isGreaterThan(0.95);
      assertThat(runs.median(Outcome::waste)).as("waste at %dx", load).isLessThan(0.02);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void successesAndFailuresAreBothFastInOverload(boolean adaptive) {
    Runs runs = steady(BASELINE, adaptive, 2);
    assertThat(runs.median(run -> run.millisToSucceed(0.5))).isLessThan(adaptive ? 36 : 27);
    assertThat(runs.median(run -> run.millisToSucceed(0.99))).isLessThan(adaptive ? 85 : 75);
    assertThat(runs.median(run -> run.millisToFail(0.5))).isLessThan(10);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void goodputHoldsWithShortDeadlines(boolean adaptive) {
    Runs runs = run(BASELINE, adaptive, 2, 5, 25, sim -> sim.deadlines = unused -> 0.1);
    assertThat(runs.median(Outcome::goodput)).isGreaterThan(0.95);
    assertThat(runs.median(Outcome::waste)).isLessThan(0.02);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void longDeadlinesDoNotCrowdOutShortOnes(boolean adaptive) {
    Runs runs = run(BASELINE, adaptive, 2, 5, 25, sim -> sim.deadlines = p -> p < 0.5 ? 0.1 : 1);
    assertThat(
            runs.median(
                run ->
                    run.only(call -> call.deadline < 1).success()
                        / run.only(call -> call.deadline == 1).success()))
        .isGreaterThan(0.9);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aServerThatStartsUnderOverloadIsUsefulFromTheStart(boolean adaptive) {
    assertThat(run(BASELINE, adaptive, 4, 0, 3, sim -> {}).median(Outcome::goodput))
        .isGreaterThan(0.85);
    assertThat(run(BASELINE, adaptive, 4, 3, 6, sim -> {}).median(r -> r.millisToSucceed(0.5)))
        .isLessThan(36);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void capacityThatFallsAndComesBackIsUsedThroughout(boolean adaptive) {
    Consumer<Simulation> dip =
        sim -> sim.at(5, () -> sim.workers = 3).at(15, () -> sim.workers = 8);
    assertThat(run(BASELINE, adaptive, 0.8, 7, 15, dip).median(Outcome::goodput))
        .isGreaterThan(0.9 * 3 / 8);
    assertThat(run(BASELINE, adaptive, 0.8, 17, 22, dip).median(Outcome::success))
        .isGreaterThan(0.99);
  }

  @Test
  void aHealthyServerTakesATenfoldJumpInLoad() {
    Runs runs = run(ROOMY, true, 0.05, 3, 5, sim -> sim.at(3, () -> sim.load = 0.5));
    assertThat(runs.median(Outcome::success)).isGreaterThan(0.999);
    assertThat(runs.median(run -> run.millisToSucceed(0.99))).isLessThan(200);
  }

  @Test
  void aHealthyServerThatNeedsMoreThanTheFirstLimitStartsWithoutLosses() {
    Workload busy = Workload.of("busy", 40, 1, new Kind(0.8, 0.010, 0.7), new Kind(0.2, 0.1, 0.7));
    assertThat(run(busy, true, 0.7, 0, 6, sim -> {}).median(Outcome::success)).isGreaterThan(0.99);
  }

  @Test
  void aLastingRiseInServiceTimeIsNotMistakenForCongestion() {
    Runs runs = run(ROOMY, true, 0.1, 9, 15, sim -> sim.at(5, () -> sim.speed = 0.2));
    assertThat(runs.median(Outcome::success)).isGreaterThan(0.999);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void successIsBackASecondAfterAStall(boolean adaptive) {
    assertThat(run(BASELINE, adaptive, 0.7, 9, 10, slowed(0, 8)).median(Outcome::success))
        .isGreaterThan(0.95);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void successIsBackSoonAfterATwentyfoldSlowdown(boolean adaptive) {
    assertThat(run(BASELINE, adaptive, 0.7, 9.5, 10.5, slowed(0.05, 8)).median(Outcome::success))
        .isGreaterThan(0.95);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEstimateThatRefusesEveryCallIsCorrected(boolean adaptive) {
    Consumer<Simulation> poison = slowed(0.05, 20).andThen(sim -> sim.deadlines = unused -> 0.1);
    assertThat(run(BASELINE, adaptive, 0.7, 15, 20, poison).median(r -> r.millisToFail(0.9)))
        .as("refused on arrival while the server is slow")
        .isZero();
    assertThat(run(BASELINE, adaptive, 0.7, 21, 22, poison).median(Outcome::success))
        .isGreaterThan(0.95);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBigBurstWithLongDeadlinesLosesNothing(boolean adaptive) {
    Runs runs = run(BASELINE, adaptive, 0.5, 0, 15, burst().andThen(s -> s.deadlines = p -> 30));
    assertThat(runs.outcomes).allSatisfy(run -> assertThat(run.success()).isOne());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void callsWithShortDeadlinesOvertakeABurstWhichStillLosesNothing(boolean adaptive) {
    Runs runs = run(BASELINE, adaptive, 0.5, 0, 15, burst());
    assertThat(runs.median(run -> run.only(call -> call.deadline == 30).success())).isOne();
    assertThat(runs.median(run -> run.only(call -> call.deadline < 30).success()))
        .isGreaterThan(0.95);
  }

  @Test
  void fastErrorsDoNotDragTheLimitDown() {
    Runs runs = run(BASELINE, true, 4, 8, 25, sim -> sim.at(5, () -> sim.fastErrors = 0.5));
    assertThat(runs.median(Outcome::goodput)).isGreaterThan(0.95);
  }

  @Test
  void theLimitDoesNotDriftInALongOverload() {
    Runs runs = run(BASELINE, true, 2, 100, 150, sim -> {});
    assertThat(runs.median(Outcome::goodput)).isGreaterThan(0.97);
    assertThat(runs.median(run -> run.millisToSucceed(0.5))).isLessThan(36);
  }

  private static Consumer<Simulation> slowed(double speed, double until) {
    return sim -> sim.at(5, () -> sim.speed = speed).at(until, () -> sim.speed = 1);
  }

  private static Consumer<Simulation> burst() {
    return sim -> sim.at(3, () -> LongStream.range(0, 2000).forEach(unused -> sim.send(30)));
  }

  /** Measures thousands of calls, and more where chance decides whether the server is busy. */
  private static Runs steady(Workload workload, boolean adaptive, double load) {
    double unit = 800 / workload.capacity();
    return run(
        workload, adaptive, load, 4 * unit, (load > 1 ? 4 + 36 / load : 40) * unit, sim -> {});
  }

  private static Runs run(
      Workload workload,
      boolean adaptive,
      double load,
      double from,
      double to,
      Consumer<Simulation> scenario) {
    return new Runs(
        LongStream.rangeClosed(1, 3)
            .mapToObj(
                seed -> {
                  Simulation simulation = new Simulation(workload, adaptive, load, seed);
                  scenario.accept(simulation);
                  simulation.run(to);
                  assertThat(simulation.permits.held()).as("permits left held").isZero();
                  assertThat(simulation.permits.waiting()).as("calls left waiting").isZero();
                  return simulation.between(from, to);
                })
            .toList());
  }

  private record Runs(List<Outcome> outcomes) {
    double median(ToDoubleFunction<Outcome> figure) {
      return outcomes.stream().mapToDouble(figure).sorted().toArray()[outcomes.size() / 2];
    }
  }
}
