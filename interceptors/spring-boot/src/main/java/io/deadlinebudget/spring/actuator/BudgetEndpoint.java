package io.deadlinebudget.spring.actuator;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.ToNumberPolicy;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.check.advice.Advice;
import io.deadlinebudget.check.advice.Advisor;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.spring.actuator.Changes.Target;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;

/**
 * Shows the policy in force, the warnings and the advice, and changes a cap or a mode. Bad input
 * throws {@link IllegalArgumentException} and changes nothing. Thread-safe.
 */
@Endpoint(id = BudgetEndpoint.ID, defaultAccess = Access.READ_ONLY)
final class BudgetEndpoint {
  static final String ID = "deadlinebudget";

  private static final Gson GSON =
      new GsonBuilder().setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE).create();

  private final DeadlineBudgets budgets;
  private final PropertyWarnings propertyWarnings;
  private final @Nullable Advisor advisor;
  private final Changes changes;

  BudgetEndpoint(
      DeadlineBudgets budgets, PropertyWarnings propertyWarnings, @Nullable Advisor advisor) {
    this.budgets = budgets;
    this.propertyWarnings = propertyWarnings;
    this.advisor = advisor;
    this.changes = new Changes(budgets);
  }

  @ReadOperation
  Map<String, Object> read() {
    Map<String, Object> state = state();
    if (advisor != null) {
      Advice advice = advisor.advice(budgets.policy().service().orElseThrow());
      state.put(
          "advice",
          Map.of("policy", tree(advice.policy()), "report", advice.toString().lines().toList()));
    }
    return state;
  }

  /** With no section and name, it changes the mode of the service. */
  @WriteOperation
  Map<String, Object> change(
      @Nullable String section,
      @Nullable String name,
      @Nullable String cap,
      @Nullable String mode) {
    Target target = Target.of(section, name);
    BudgetPolicy earlier = changes.add(target, target.policy(cap, mode));
    Map<String, Object> state = state();
    state.put("earlierChanges", tree(earlier));
    return state;
  }

  /** With no section and name, it undoes every change. */
  @DeleteOperation
  Map<String, Object> undo(@Nullable String section, @Nullable String name) {
    Target target = Target.of(section, name);
    BudgetPolicy undone = target.equals(Target.SERVICE) ? changes.undoAll() : changes.undo(target);
    Map<String, Object> state = state();
    state.put("undone", tree(undone));
    return state;
  }

  private Map<String, Object> state() {
    Map<String, Object> state = new LinkedHashMap<>();
    state.put("policy", tree(budgets.policy()));
    state.put("changes", tree(changes.all()));
    state.put(
        "warnings",
        Stream.concat(
                propertyWarnings.all().stream(), budgets.warnings().stream().map(Warning::toString))
            .toList());
    return state;
  }

  /** Returns a policy as maps and lists, which every JSON library and JMX can carry. */
  private static Object tree(BudgetPolicy policy) {
    return GSON.fromJson(policy.toJson(), Object.class);
  }
}
