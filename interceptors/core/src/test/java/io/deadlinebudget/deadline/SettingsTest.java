package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import java.time.Duration;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static final HopPolicy NOTHING = HopPolicy.defaults();

  private static void refused(ThrowingCallable setting, String message) {
    assertThatIllegalArgumentException().isThrownBy(setting).withMessageContaining(message);
  }

  @Test
  void aTimeThatIsNotPositiveIsRefusedWithItsValue() {
    refused(() -> NOTHING.withCap(Duration.ZERO), "cap must be more than zero, but was PT0S");
    refused(() -> NOTHING.withMinimum(ofMillis(-1)), "more than zero, but was PT-0.001S");
    refused(() -> NOTHING.withDefaultTimeout(Duration.ZERO), "default timeout must be more than");
    refused(() -> Reserve.fixed(Duration.ZERO), "fixed reserve must be more than zero");
  }

  @Test
  void aMinimumAboveTheCapIsRefusedInEitherOrderAndAcrossLevels() {
    String message = "minimum must be at most the cap of PT1S, but was PT2S";
    refused(() -> NOTHING.withCap(ofSeconds(1)).withMinimum(ofSeconds(2)), message);
    refused(() -> NOTHING.withMinimum(ofSeconds(2)).withCap(ofSeconds(1)), message);
    refused(
        DeadlineBudgets.builder("orders")
                .inbound(NOTHING.withCap(ofSeconds(1)))
                .inbound("shop.Store/Get", NOTHING.withMinimum(ofSeconds(2)))
            ::build,
        "the minimum of shop.Store/Get must be at most its cap of PT1S, but was PT2S");
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 1, 10, -0.1, Double.NaN})
  void aReserveFractionMustLieBetweenZeroAndOne(double fraction) {
    refused(() -> Reserve.fraction(fraction), "less than 1, but was " + fraction);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "/shop.Store/Get", "shop.Store/", "a/b/c", "shop.Store/*", " a.B"})
  void aMalformedMethodNameIsRefused(String name) {
    String message = "must be pkg.Service or pkg.Service/Method, but was \"" + name + '"';
    refused(() -> DeadlineBudgets.builder("orders").inbound(name, NOTHING), message);
    refused(() -> DeadlineBudgets.builder("orders").outbound(name, NOTHING), message);
    refused(() -> DeadlineBudgets.builder("orders").build().setMode(name, Mode.OBSERVE), message);
  }

  @Test
  void aServiceNameMustFitInATrailer() {
    refused(() -> DeadlineBudgets.builder("a;b"), "but was \"a;b\"");
    refused(() -> DeadlineBudgets.builder(""), "1 to 64");
  }

  @Test
  void badRetrySettingsAreRefused() {
    RetryBudget budget = RetryBudget.defaults();
    refused(() -> budget.withTokensPerSuccess(-1), "must be from 0 to");
    refused(
        () -> budget.withInitialTokens(21), "initial tokens must be from 0 to 20.0, but was 21");
    refused(() -> budget.withCapacity(0), "capacity must be more than zero");
    refused(() -> budget.withRetryCost(Double.NaN), "but was NaN");
    refused(() -> RetrySettings.of(ServiceConfig.empty()).withPerCallBuffer(0), "at least 1 byte");
  }

  @ParameterizedTest
  @CsvSource({"300, 30", "5, 1", "60000, 1000", "0, 0", "-5, 0"})
  void aTenthIsKeptButAtLeastAMillisecondAndAtMostASecond(long budget, long kept) {
    assertThat(Reserve.fraction(0.10).of(ofMillis(budget))).isEqualTo(ofMillis(kept));
  }

  @Test
  void anInboundMinimumThatNoCallCouldMeetIsRefused() {
    HopPolicy exact = NOTHING.withCap(ofSeconds(1)).withMinimum(ofSeconds(1));

    refused(
        DeadlineBudgets.builder("orders").inbound(exact)::build,
        "must be less than its cap, but both were PT1S");
  }
}
