package io.deadlinebudget;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import org.junit.jupiter.api.Test;

/** Arguments that would otherwise do nothing, or the wrong thing, in silence. */
class RefusedArgumentsTest {
  private final DeadlineBudgets.Builder orders = DeadlineBudgets.builder("orders");

  @Test
  void settingsForAnotherServiceDoNotRenameThisOne() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> orders.settings(BudgetPolicy.empty().withService("store")))
        .withMessageContainingAll("$.service", "orders", "store");

    assertThat(orders.build().policy().service()).hasValue("orders");
  }

  @Test
  void laterSettingsReplaceTheModeOfAName() {
    orders.mode("a.B", Mode.ENFORCE).settings(BudgetPolicy.empty().withMode("a.B", Mode.OBSERVE));

    assertThat(orders.build().policy().mode(Section.INBOUND, "a.B/C")).hasValue(Mode.OBSERVE);
  }

  @Test
  void namesCannotBeCheckedAgainstNoServer() {
    assertThatIllegalArgumentException()
        .isThrownBy(orders.build()::checkNames)
        .withMessage("checkNames needs at least one server");
  }

  @Test
  void aMisspeltSettingHasNoSource() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BudgetPolicy.empty().source(Section.INBOUND, "a.B", "default-timeout"))
        .withMessageContainingAll("defaultTimeout", "but was default-timeout");
  }

  @Test
  void aConfigThatIsLeftToGrpcCannotBeFollowed() {
    assertThatIllegalStateException()
        .isThrownBy(() -> RetrySettings.nativeRetry().followingResolver("dns"))
        .withMessageContaining("nativeRetry()");
  }

  @Test
  void buffersThatAreLeftToGrpcAreSetOnItsBuilder() {
    assertThatIllegalStateException()
        .isThrownBy(() -> RetrySettings.nativeRetry().withPerCallBuffer(1))
        .withMessageContaining("perRpcBufferLimit");
    assertThatIllegalStateException()
        .isThrownBy(() -> RetrySettings.nativeRetry().withPerChannelBuffer(1))
        .withMessageContaining("retryBufferSize");
  }
}
