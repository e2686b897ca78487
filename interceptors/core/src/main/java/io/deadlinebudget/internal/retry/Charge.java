package io.deadlinebudget.internal.retry;

import io.deadlinebudget.policy.RetryBudget;

/** Why an attempt goes out, which decides what it costs and what its success earns. */
public enum Charge {
  /** A call's first attempt, which is free. */
  FIRST(0),

  /** A retry. It earns twice its default cost, so retries go on while half of them succeed. */
  RETRY(2),

  /** A hedge that takes a failed attempt's place. It adds no more work than a retry does. */
  HEDGE_AFTER_FAILURE(2),

  /**
   * A retry of a call that admission shed. Its success earns nothing, as it probably took the place
   * of another call.
   */
  RETRY_AFTER_OVERLOAD(0),

  /**
   * A hedge for an attempt that admission shed. It only earns its default cost back: enough to get
   * round one overloaded replica, but not to keep pressing on an overloaded fleet.
   */
  HEDGE_AFTER_OVERLOAD(1),

  /** A timed hedge, or a retry after a timeout: the backend may do the work twice. */
  DUPLICATE(0);

  private final double reward;

  Charge(double reward) {
    this.reward = reward;
  }

  double cost(RetryBudget budget) {
    return switch (this) {
      case FIRST -> 0;
      case RETRY, RETRY_AFTER_OVERLOAD -> budget.retryCost();
      case HEDGE_AFTER_FAILURE, HEDGE_AFTER_OVERLOAD ->
          budget.hasFixedHedgeCost() ? budget.hedgeCost() : budget.retryCost();
      case DUPLICATE -> budget.hedgeCost();
    };
  }

  double earnings(RetryBudget budget) {
    return this == FIRST || budget.hasFixedTokensPerSuccess() ? budget.tokensPerSuccess() : reward;
  }

  /** Returns whether such an attempt earns for saving its call, rather than as any success does. */
  boolean isRewarded(RetryBudget budget) {
    return reward > 0 && !budget.hasFixedTokensPerSuccess();
  }
}
