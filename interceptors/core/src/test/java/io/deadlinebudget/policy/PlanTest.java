package io.deadlinebudget.policy;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class PlanTest {
  private static final Plan THREE_CALLS =
      Plan.sequence(step("user", 400), step("orders", 400), step("prices", 400));

  @Test
  void threeCallsOf400MillisDoNotFitIn1200WithAReserve() {
    Plan plan =
        Plan.sequence(
            Plan.step("user", ofMillis(400)),
            Plan.step("orders", ofMillis(400)),
            Plan.step("prices", ofMillis(400)));
    Plan.Result result = plan.check(ofMillis(1200), Reserve.fraction(0.10));

    assertThat(result.fits()).isFalse();
    assertThat(result.worstCase()).isEqualTo(ofMillis(1200));
    assertThat(result.available()).isEqualTo(ofMillis(1080));
    assertStarves(result, "prices", 400, 280);
    assertThat(result)
        .hasToString(
            "the worst case of 1200 ms does not fit in the 1080 ms left after the reserve: prices"
                + " needs 400 ms and gets 280 ms");
  }

  @Test
  void aPlanFitsToTheNanosecond() {
    Plan.Result exact = THREE_CALLS.check(ofMillis(1200), Reserve.none());

    assertThat(exact.fits()).isTrue();
    assertThat(exact.starved()).isEmpty();
    assertThat(THREE_CALLS.check(ofMillis(1200), Reserve.fixed(ofNanos(1))).fits()).isFalse();
  }

  @Test
  void theFirstStepThatIsCutShortIsNamed() {
    assertStarves(THREE_CALLS.check(ofMillis(500), Reserve.none()), "orders", 400, 100);
    assertStarves(THREE_CALLS.check(ofMillis(800), Reserve.none()), "prices", 400, 0);
    assertStarves(THREE_CALLS.check(ofMillis(10), Reserve.fixed(ofSeconds(1))), "user", 400, 0);
  }

  @Test
  void parallelPartsShareTheTimeAndTheLongestCounts() {
    Plan plan =
        Plan.sequence(
            step("auth", 20),
            Plan.parallel(step("payment", 100), Plan.sequence(step("cache", 50), step("db", 200))),
            step("audit", 30));

    assertThat(plan.check(ofMillis(300), Reserve.none()).worstCase()).isEqualTo(ofMillis(300));
    assertStarves(plan.check(ofMillis(280), Reserve.none()), "audit", 30, 10);
    assertStarves(plan.check(ofMillis(200), Reserve.none()), "db", 200, 130);
    assertStarves(plan.check(ofMillis(100), Reserve.none()), "payment", 100, 80);
  }

  @Test
  void retriesAddTheirAttemptsAndTheLongestJitterOfEachBackoff() {
    Plan.Step query = step("query", 100).withAttempts(4);
    Plan backingOff = query.withBackoff(ofMillis(10), ofMillis(25), 2);

    assertThat(query.check(ofSeconds(1), Reserve.none()).worstCase()).isEqualTo(ofMillis(400));
    assertStarves(
        backingOff.check(ofMillis(450), Reserve.none()), "query", 400 + 12 + 24 + 30, 450);
  }

  @Test
  void hugeTimesSaturateAndNeverFit() {
    Duration longest = ofSeconds(Long.MAX_VALUE);
    Plan huge = Plan.step("huge", longest).withAttempts(1000).withBackoff(longest, longest, 1e300);
    Plan half = Plan.step("half", ofNanos(Long.MAX_VALUE / 2 + 1));

    for (Plan plan : new Plan[] {huge, Plan.sequence(huge, huge), Plan.sequence(half, half)}) {
      Plan.Result result = plan.check(longest, Reserve.none());
      assertThat(result.fits()).isFalse();
      assertThat(result.worstCase()).isEqualTo(ofNanos(Long.MAX_VALUE));
    }
  }

  @Test
  void anEmptyGroupTakesNoTime() {
    Plan exact =
        Plan.sequence(
            Plan.step("a", ofNanos(Long.MAX_VALUE - 1)),
            Plan.step("b", ofNanos(1)),
            Plan.parallel());

    assertThat(Plan.sequence().check(ofMillis(1), Reserve.none()).worstCase()).isZero();
    assertThat(
            exact.check(ofNanos(Long.MAX_VALUE), Reserve.none()).starved().map(Plan.Starved::name))
        .contains("b");
  }

  @Test
  void aDeeplyNestedPlanNeedsNoDeepStack() {
    Plan plan = step("first", 2);
    for (int i = 0; i < 100_000; i++) {
      plan = Plan.sequence(plan, step("next", 1));
    }

    assertStarves(plan.check(ofMillis(1), Reserve.none()), "first", 2, 1);
  }

  @Test
  void badSettingsAreRefusedWithTheValueAndWhatIsAllowed() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> step("a", 1).withAttempts(0))
        .withMessageContainingAll("attempts", "1 to 1000", "was 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> step("a", 0))
        .withMessageContaining("cap");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> step(" ", 1))
        .withMessageContaining("name");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> step("a", 1).withBackoff(ofMillis(1), ofMillis(1), Double.NaN))
        .withMessageContainingAll("multiplier", "NaN");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> THREE_CALLS.check(ofMillis(-1), Reserve.none()))
        .withMessageContaining("budget");
  }

  private static Plan.Step step(String name, long millis) {
    return Plan.step(name, ofMillis(millis));
  }

  private static void assertStarves(Plan.Result result, String name, long needs, long gets) {
    Plan.Starved starved = result.starved().orElseThrow();
    assertThat(starved.name()).isEqualTo(name);
    assertThat(starved.needs()).isEqualTo(ofMillis(needs));
    assertThat(starved.gets()).isEqualTo(ofMillis(gets));
  }
}
