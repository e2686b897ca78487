package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.retry.Simulation.Fate;
import io.grpc.Status;
import java.nio.channels.ClosedChannelException;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The default retry budget saves what unlimited retries save, and stops storms, in virtual time.
 */
class RetryScenariosTest {
  private static final double ONE_POINT = 0.01;

  /** Plays a scenario, after good times if {@code busyAt} calls a second is not zero. */
  private static Simulation play(
      RetryBudget budget,
      long backoff,
      int busyAt,
      BiConsumer<Simulation, SplittableRandom> scenario) {
    SplittableRandom random = new SplittableRandom(20261226);
    Simulation world = new Simulation(budget, Configs.retrying(5, backoff), random);
    world.run(busyAt, 4000);
    world.forget();
    scenario.accept(world, random);
    world.drain();
    return world;
  }

  private static void assertSavesAsManyAsUnlimited(
      long backoff, int busyAt, BiConsumer<Simulation, SplittableRandom> scenario) {
    Simulation unlimited = play(RetryBudget.unlimited(), backoff, busyAt, scenario);
    Simulation ours = play(RetryBudget.defaults(), backoff, busyAt, scenario);

    assertThat((double) ours.answered / ours.calls)
        .isGreaterThanOrEqualTo((double) unlimited.answered / unlimited.calls - ONE_POINT);
  }

  private static double load(
      long backoff, int busyAt, BiConsumer<Simulation, SplittableRandom> scenario) {
    Simulation world = play(RetryBudget.defaults(), backoff, busyAt, scenario);
    return (double) world.sent / world.calls;
  }

  @ParameterizedTest
  @CsvSource({"10, 0", "1000, 0", "1000, 200"})
  void aLostConnectionAndThenARestartLoseNoCall(int inFlight, int busyAt) {
    assertSavesAsManyAsUnlimited(
        100,
        busyAt,
        (world, random) -> {
          world.backend = () -> Fate.CUT;
          IntStream.range(0, inFlight).forEach(call -> world.call());
          world.backend = () -> Fate.NEVER_SENT;
          world.run(100, 1000);
          world.backend = () -> Fate.ANSWERED;
        });
  }

  @ParameterizedTest
  @CsvSource({"20, 50", "200, 50", "1000, 50", "1000, 100", "200, 1000"})
  void aBlipLosesNoCall(int perSecond, long backoff) {
    assertSavesAsManyAsUnlimited(
        backoff,
        perSecond,
        (world, random) -> {
          world.backend = () -> Fate.FAILED;
          world.run(perSecond, 200);
          world.backend = () -> Fate.ANSWERED;
        });
  }

  @ParameterizedTest
  @CsvSource({"20, 3000", "80, 1000", "80, 3000", "80, 8000"})
  void anOutageOfSecondsLosesOnlyTheCallsWhoseBackoffsEndInIt(int perSecond, long millis) {
    // Jitter decides the fate of the calls at the edge, so one run is a point or two off.
    ToDoubleFunction<RetryBudget> success =
        budget ->
            IntStream.range(200, 208)
                .mapToDouble(seed -> successOverTenSeconds(budget, seed, perSecond, millis))
                .average()
                .orElseThrow();

    assertThat(success.applyAsDouble(RetryBudget.defaults()))
        .isGreaterThanOrEqualTo(success.applyAsDouble(RetryBudget.unlimited()) - ONE_POINT);
  }

  private static double successOverTenSeconds(
      RetryBudget budget, int seed, int perSecond, long downMillis) {
    Simulation world = new Simulation(budget, Configs.retrying(5, 100), new SplittableRandom(seed));
    world.run(perSecond, 1000);
    world.backend = () -> Fate.FAILED;
    world.run(perSecond, downMillis);
    world.backend = () -> Fate.ANSWERED;
    world.run(perSecond, 9000 - downMillis);
    world.drain();
    return (double) world.answered / world.calls;
  }

  @ParameterizedTest
  @CsvSource({"0.2, 200, 5", "0.5, 200, 5", "0.5, 20, 5", "0.5, 200, 50", "0.5, 1000, 5"})
  void randomErrorsAreRetriedFromAColdStart(double share, int perSecond, long latency) {
    assertSavesAsManyAsUnlimited(
        100,
        0,
        (world, random) -> {
          world.backend = () -> random.nextDouble() < share ? Fate.FAILED : Fate.ANSWERED;
          world.latencyMillis = () -> latency;
          world.run(perSecond, 3000 * 1000 / perSecond);
        });
  }

  @ParameterizedTest
  @CsvSource({
    "FAILED, 0, 100",
    "FAILED, 200, 100",
    "FAILED, 200, 1000",
    "CUT, 0, 100",
    "CUT, 200, 1000"
  })
  void aDeadBackendGetsLittleMoreThanOneAttemptACall(Fate fate, int busyAt, long backoff) {
    double load =
        load(
            backoff,
            busyAt,
            (world, random) -> {
              world.backend = () -> fate;
              world.run(200, 10_000);
            });

    assertThat(load).isLessThanOrEqualTo(1.05);
  }

  @ParameterizedTest
  @CsvSource({"CUT, 1", "NEVER_SENT, 1", "FAILED, 0"})
  void aLostConnectionThatNettyCallsUnknownIsRetriedButAServersUnknownIsNot(Fate fate, int saved) {
    Simulation after =
        play(
            RetryBudget.defaults(),
            100,
            0,
            (world, random) -> {
              world.failure = Status.UNKNOWN.withCause(new ClosedChannelException());
              world.backend = () -> fate;
              world.call();
              world.backend = () -> Fate.ANSWERED;
            });

    assertThat(after.answered).isEqualTo(saved);
  }

  @Test
  void aBackendThatShedsHalfOfTwiceItsCapacityIsNotStormed() {
    double load =
        load(
            100,
            100,
            (world, random) -> {
              world.backend =
                  () -> {
                    // It takes 100 of the 200 calls that start in a second, whichever they are.
                    double offered = Math.max(1, (double) world.sent / world.calls);
                    return random.nextDouble() < 0.5 / offered ? Fate.ANSWERED : Fate.FAILED;
                  };
              world.run(200, 20_000);
            });

    assertThat(load).isLessThanOrEqualTo(1.3);
  }

  @ParameterizedTest
  @CsvSource({"2, 50", "2, 1000", "10, 200", "10, 1000"})
  void norIsOneThatLimitsItsRateAndSoSeemsToGoDownAgainAndAgain(int overload, long windowMillis) {
    double load =
        load(
            100,
            0,
            (world, random) -> {
              Map<Long, Integer> taken = new HashMap<>();
              long allowed = 200 / overload * windowMillis / 1000;
              world.backend =
                  () ->
                      taken.merge(world.millis() / windowMillis, 1, Integer::sum) <= allowed
                          ? Fate.ANSWERED
                          : Fate.FAILED;
              world.run(200, 40_000);
            });

    assertThat(load).isLessThanOrEqualTo(1.3);
  }
}
