package io.deadlinebudget.policy;

import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The allowance that bounds retries and hedges to a share of successful traffic. Successes and time
 * earn tokens, and each further attempt spends some. Over any period,
 *
 * <pre>tokens spent &lt;= tokens held at its start + perSuccess x successes + perSecond x seconds
 * </pre>
 *
 * <p>This is the setting, not the balance: each channel has its own tokens unless {@link #sharedAs}
 * says otherwise. Amounts count to a millionth of a token. Immutable.
 */
public final class RetryBudget {
  private static final double MOST = 1e9;
  private static final RetryBudget DEFAULTS = new RetryBudget(0.3, 1, 10, 20, 1, 3, null);

  private final double perSuccess;
  private final double perSecond;
  private final double initial;
  private final double capacity;
  private final double retryCost;
  private final double hedgeCost;
  private final @Nullable String sharedName;

  private RetryBudget(
      double perSuccess,
      double perSecond,
      double initial,
      double capacity,
      double retryCost,
      double hedgeCost,
      @Nullable String sharedName) {
    this.perSuccess = within("tokens per success", perSuccess, MOST);
    this.perSecond = within("tokens per second", perSecond, MOST);
    this.capacity = within("retry budget capacity", capacity, MOST);
    this.initial = within("initial tokens", initial, capacity);
    this.retryCost = within("retry cost", retryCost, MOST);
    this.hedgeCost = within("hedge cost", hedgeCost, MOST);
    this.sharedName = sharedName;
    Checks.require(capacity > 0, "retry budget capacity", "more than zero", capacity);
  }

  private static double within(String setting, double value, double most) {
    Checks.require(value >= 0 && value <= most, setting, "from 0 to " + most, value);
    return value;
  }

  /**
   * Returns the default: a success earns 0.3 tokens and a second earns 1; it starts with 10 and
   * holds 20; a retry costs 1, and a hedge or a retry after a timeout costs 3.
   */
  public static RetryBudget defaults() {
    return DEFAULTS;
  }

  /** Returns a retry budget under which attempts cost nothing, so that it refuses none. */
  public static RetryBudget unlimited() {
    return DEFAULTS.withRetryCost(0).withHedgeCost(0);
  }

  /** Sets what each successful call earns. */
  public RetryBudget withTokensPerSuccess(double tokens) {
    return new RetryBudget(tokens, perSecond, initial, capacity, retryCost, hedgeCost, sharedName);
  }

  /** Sets what time earns, so that a quiet client can retry. */
  public RetryBudget withTokensPerSecond(double tokens) {
    return new RetryBudget(perSuccess, tokens, initial, capacity, retryCost, hedgeCost, sharedName);
  }

  /** Sets the tokens at the start, which may not be more than the capacity. */
  public RetryBudget withInitialTokens(double tokens) {
    return new RetryBudget(
        perSuccess, perSecond, tokens, capacity, retryCost, hedgeCost, sharedName);
  }

  /** Sets the most tokens held, and lowers the initial tokens to it if they are more. */
  public RetryBudget withCapacity(double tokens) {
    return new RetryBudget(
        perSuccess, perSecond, Math.min(initial, tokens), tokens, retryCost, hedgeCost, sharedName);
  }

  /** Sets what a retry costs. */
  public RetryBudget withRetryCost(double tokens) {
    return new RetryBudget(perSuccess, perSecond, initial, capacity, tokens, hedgeCost, sharedName);
  }

  /** Sets what a hedge or a retry after a timeout costs: the backend may do that work twice. */
  public RetryBudget withHedgeCost(double tokens) {
    return new RetryBudget(perSuccess, perSecond, initial, capacity, retryCost, tokens, sharedName);
  }

  /**
   * Makes all channels of one {@code DeadlineBudgets} that use this name draw on the same tokens.
   * Their settings must be equal.
   */
  public RetryBudget sharedAs(String name) {
    Checks.require(!name.isBlank(), "shared name", "not blank", '"' + name + '"');
    return new RetryBudget(perSuccess, perSecond, initial, capacity, retryCost, hedgeCost, name);
  }

  /** Returns what each successful call earns. */
  public double tokensPerSuccess() {
    return perSuccess;
  }

  /** Returns what each second earns. */
  public double tokensPerSecond() {
    return perSecond;
  }

  /** Returns the tokens at the start. */
  public double initialTokens() {
    return initial;
  }

  /** Returns the most tokens held. */
  public double capacity() {
    return capacity;
  }

  /** Returns what a retry costs. */
  public double retryCost() {
    return retryCost;
  }

  /** Returns what a hedge or a retry after a timeout costs. */
  public double hedgeCost() {
    return hedgeCost;
  }

  /** Returns the name under which channels share the tokens, if they do. */
  public Optional<String> sharedName() {
    return Optional.ofNullable(sharedName);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RetryBudget that
        && perSuccess == that.perSuccess
        && perSecond == that.perSecond
        && initial == that.initial
        && capacity == that.capacity
        && retryCost == that.retryCost
        && hedgeCost == that.hedgeCost
        && Objects.equals(sharedName, that.sharedName);
  }

  @Override
  public int hashCode() {
    // Adding zero turns -0.0 into 0.0, which equals() does not tell apart.
    return Objects.hash(perSuccess + perSecond + initial + retryCost + 0.0, capacity, sharedName);
  }

  @Override
  public String toString() {
    return "RetryBudget[perSuccess=%s, perSecond=%s, initial=%s, capacity=%s, costs=%s/%s]"
        .formatted(perSuccess, perSecond, initial, capacity, retryCost, hedgeCost);
  }
}
