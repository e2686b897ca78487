package io.deadlinebudget.spring.internal;

import io.deadlinebudget.DeadlineBudgets;

/**
 * A bean through which a package of this module adds its settings to the budgets that are built
 * from the properties. It is not used if the application has a {@link DeadlineBudgets} bean of its
 * own.
 */
public interface BudgetsCustomizer {
  /** Runs after the common properties have been applied. */
  void customize(DeadlineBudgets.Builder builder);
}
