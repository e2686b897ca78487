package io.deadlinebudget.spring;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;

/**
 * Deals with the properties when the application builds its {@link DeadlineBudgets} itself. The
 * policy file and {@code mode: observe} are applied to that bean. The properties that only a
 * builder can take are reported.
 */
record OwnBudgets(
    ObjectProvider<DeadlineBudgets> beans,
    BudgetProperties properties,
    PolicyFile file,
    PropertyBinding binding,
    PropertyWarnings warnings)
    implements SmartInitializingSingleton {
  private static final List<String> FOR_THE_BUILDER =
      List.of(
          "name",
          "mode",
          "modes",
          "edge",
          "reserve",
          "inbound",
          "outbound",
          "entries",
          "scopes",
          "routes",
          "admission",
          "retry-budget",
          "upward-retry-stop",
          "downward-retry-stop",
          "log-verdicts");

  @Override
  public void afterSingletonsInstantiated() {
    List<String> ignored = new ArrayList<>(FOR_THE_BUILDER);
    DeadlineBudgets budgets = beans.getIfUnique();
    if (budgets == null) {
      ignored.add("policy");
    } else {
      file.applyTo(budgets);
      if (properties.mode() == Mode.OBSERVE) {
        budgets.setMode(Mode.OBSERVE);
      }
      if (budgets.policy().mode().orElse(Mode.ENFORCE) == properties.mode()) {
        ignored.remove("mode");
      }
    }
    if (properties.channel().values().stream().anyMatch(channel -> channel.retryBudget() != null)) {
      // A channel's own retry budget starts from these.
      ignored.remove("retry-budget");
    }
    for (String group : ignored) {
      for (Property property : binding.setUnder(group)) {
        warnings.add(
            property,
            "the application has a DeadlineBudgets bean of its own; set it there, or in a policy file");
      }
    }
  }
}
