package io.deadlinebudget.policy;

import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The allowance that lets retries and hedges go out for as long as they save calls. Successes and
 * time earn tokens, and each further attempt spends some. By default:
 *
 * <ul>
 *   <li>A retry, or a hedge after a failure, costs 1, and earns 2 if it saves its call.
 *   <li>A timed hedge, or a retry after a timeout, costs 1.5 and earns nothing.
 *   <li>Any other success earns 0.1, and a second earns 1.
 *   <li>It starts with 10. It holds 20, plus 0.3 for each success of about the last second.
 *   <li>Once a retry has saved a call, retries may borrow what it has never yet held of that
 *       capacity, or of 50 if that is more.
 *   <li>In the first 10 s of an outage, a call that gets no token waits out its backoffs, and is
 *       retried if the backend returns meanwhile.
 * </ul>
 *
 * <p>A number that is set holds as it stands: a set capacity does not grow, set tokens per success
 * are what every success earns, and a set hedge cost is what every hedge costs. Whatever is set, an
 * attempt that never left the client is followed for free, and a call that a lost connection cuts
 * may overdraw the budget once.
 *
 * <p>This is the setting, not the balance: each channel has its own tokens unless {@link #sharedAs}
 * says otherwise. Amounts count to a millionth of a token. Immutable.
 */
public final class RetryBudget {
  private static final double MOST = 1e9;
  private static final double DEFAULT_PER_SUCCESS = 0.1;
  private static final double DEFAULT_CAPACITY = 20;
  private static final double DEFAULT_HEDGE_COST = 1.5;
  private static final RetryBudget DEFAULTS = new RetryBudget(null, 1, 10, null, 1, null, null);

  // A number that may be null is one that means something else when it is left at its default.
  private final @Nullable Double perSuccess;
  private final double perSecond;
  private final double initial;
  private final @Nullable Double capacity;
  private final double retryCost;
  private final @Nullable Double hedgeCost;
  private final @Nullable String sharedName;

  private RetryBudget(
      @Nullable Double perSuccess,
      double perSecond,
      double initial,
      @Nullable Double capacity,
      double retryCost,
      @Nullable Double hedgeCost,
      @Nullable String sharedName) {
    this.perSuccess = perSuccess == null ? null : within("tokens per success", perSuccess, MOST);
    this.perSecond = within("tokens per second", perSecond, MOST);
    this.capacity = capacity == null ? null : within("retry budget capacity", capacity, MOST);
    this.initial = within("initial tokens", initial, capacity());
    this.retryCost = within("retry cost", retryCost, MOST);
    this.hedgeCost = hedgeCost == null ? null : within("hedge cost", hedgeCost, MOST);
    this.sharedName = sharedName;
    Checks.require(capacity() > 0, "retry budget capacity", "more than zero", capacity());
  }

  private static double within(String setting, double value, double most) {
    Checks.require(value >= 0 && value <= most, setting, "from 0 to " + most, value);
    // Adding zero turns -0.0 into 0.0, so that budgets with the same numbers are equal.
    return value + 0.0;
  }

  /** Returns the default, which needs no tuning. */
  public static RetryBudget defaults() {
    return DEFAULTS;
  }

  /** Returns a retry budget under which attempts cost nothing, so that it refuses none. */
  public static RetryBudget unlimited() {
    return DEFAULTS.withRetryCost(0).withHedgeCost(0);
  }

  /** Sets what each successful call earns, whichever attempt answered it. */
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

  /**
   * Sets the most tokens held at any traffic, and lowers the initial tokens to it if they are more.
   */
  public RetryBudget withCapacity(double tokens) {
    return new RetryBudget(
        perSuccess, perSecond, Math.min(initial, tokens), tokens, retryCost, hedgeCost, sharedName);
  }

  /** Sets what a retry costs. */
  public RetryBudget withRetryCost(double tokens) {
    return new RetryBudget(perSuccess, perSecond, initial, capacity, tokens, hedgeCost, sharedName);
  }

  /** Sets what any hedge or a retry after a timeout costs: the backend may do that work twice. */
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

  /** Returns what a call earns that succeeds on its first attempt. */
  public double tokensPerSuccess() {
    return perSuccess == null ? DEFAULT_PER_SUCCESS : perSuccess;
  }

  /** Returns what each second earns. */
  public double tokensPerSecond() {
    return perSecond;
  }

  /** Returns the tokens at the start. */
  public double initialTokens() {
    return initial;
  }

  /** Returns the most tokens held while no calls succeed. */
  public double capacity() {
    return capacity == null ? DEFAULT_CAPACITY : capacity;
  }

  /** Returns what a retry costs. */
  public double retryCost() {
    return retryCost;
  }

  /** Returns what a timed hedge or a retry after a timeout costs. */
  public double hedgeCost() {
    return hedgeCost == null ? DEFAULT_HEDGE_COST : hedgeCost;
  }

  /** Returns whether the tokens per success were set, so that every success earns the same. */
  public boolean hasFixedTokensPerSuccess() {
    return perSuccess != null;
  }

  /** Returns whether the capacity was set, so that it does not grow with the traffic. */
  public boolean hasFixedCapacity() {
    return capacity != null;
  }

  /** Returns whether the hedge cost was set, so that a hedge after a failure costs that too. */
  public boolean hasFixedHedgeCost() {
    return hedgeCost != null;
  }

  /** Returns the name under which channels share the tokens, if they do. */
  public Optional<String> sharedName() {
    return Optional.ofNullable(sharedName);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RetryBudget that
        && Objects.equals(perSuccess, that.perSuccess)
        && perSecond == that.perSecond
        && initial == that.initial
        && Objects.equals(capacity, that.capacity)
        && retryCost == that.retryCost
        && Objects.equals(hedgeCost, that.hedgeCost)
        && Objects.equals(sharedName, that.sharedName);
  }

  @Override
  public int hashCode() {
    return Objects.hash(perSuccess, perSecond, initial, capacity, retryCost, hedgeCost, sharedName);
  }

  @Override
  public String toString() {
    return "RetryBudget[perSuccess=%s, perSecond=%s, initial=%s, capacity=%s, costs=%s/%s]"
        .formatted(
            orDefault(perSuccess),
            perSecond,
            initial,
            orDefault(capacity),
            retryCost,
            orDefault(hedgeCost));
  }

  private static String orDefault(@Nullable Double number) {
    return Objects.toString(number, "default");
  }
}
