package io.deadlinebudget;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class OverridesTest {
  private final DeadlineBudgets budgets =
      DeadlineBudgets.builder("orders")
          .inbound(HopPolicy.defaults().withMinimum(ofSeconds(2)))
          .build();

  @Test
  void anOverrideOutlastsAnUpdateAndSaysWhatItHides() {
    budgets.override(capOf(5));
    assertThat(budgets.warnings()).isEmpty();

    budgets.update(capOf(9));

    assertThat(budgets.policy().resolve(Section.INBOUND, "a.B/C").cap()).hasValue(ofSeconds(5));
    assertThat(budgets.explain(Section.INBOUND, "a.B/C")).contains("5s (override $.inbound.*.cap)");
    assertThat(budgets.warnings()).extracting(Warning::path).containsExactly("$.inbound.*.cap");

    budgets.override(BudgetPolicy.empty());

    assertThat(budgets.policy().resolve(Section.INBOUND, "a.B/C").cap()).hasValue(ofSeconds(9));
    assertThat(budgets.warnings()).isEmpty();
  }

  @Test
  void anOverriddenModeHidesASwitchAndSaysSo() {
    budgets.override(BudgetPolicy.empty().withMode(Mode.OBSERVE));
    budgets.setMode(Mode.ENFORCE);

    assertThat(budgets.policy().mode()).hasValue(Mode.OBSERVE);
    assertThat(budgets.warnings()).extracting(Warning::path).containsExactly("$.mode");
  }

  @Test
  void anOverrideThatContradictsTheOtherSettingsChangesNothing() {
    budgets.override(capOf(5));
    BudgetPolicy before = budgets.policy();

    assertThatIllegalArgumentException()
        .isThrownBy(() -> budgets.override(capOf(1)))
        .withMessageContaining("minimum");

    assertThat(budgets.policy()).isEqualTo(before);
  }

  @Test
  void disabledBudgetsIgnoreTheTimeoutOfAnEntry() {
    try (Budget.Scope scope = DeadlineBudgets.disabled("orders").open("job", Duration.ZERO)) {
      assertThat(Context.current().getDeadline()).isNull();
    }
  }

  @Test
  void nothingSwitchesDisabledBudgetsOn() {
    DeadlineBudgets off = DeadlineBudgets.disabled("disabled");
    BudgetPolicy enforcing =
        BudgetPolicy.parse(
            "{\"service\": \"orders\", \"entries\": {\"job\": {\"cap\": \"1s\", \"mode\": \"enforce\"}}}");

    off.override(BudgetPolicy.empty());
    off.update(enforcing);
    off.setMode(Mode.ENFORCE);
    off.setMode("a.B", Mode.ENFORCE);

    assertThat(off.policy()).isEqualTo(DeadlineBudgets.disabled("disabled").policy());
    try (Budget.Scope scope = off.open("job")) {
      assertThat(Context.current().getDeadline()).isNull();
    }
  }

  private static BudgetPolicy capOf(int seconds) {
    return BudgetPolicy.empty()
        .withHop(
            Section.INBOUND, BudgetPolicy.ALL, HopPolicy.defaults().withCap(ofSeconds(seconds)));
  }
}
