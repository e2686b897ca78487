package io.deadlinebudget.policy;

import static io.deadlinebudget.policy.HopTable.CAP;
import static io.deadlinebudget.policy.HopTable.DEFAULT_TIMEOUT;
import static io.deadlinebudget.policy.HopTable.INTERRUPT;
import static io.deadlinebudget.policy.HopTable.MINIMUM;
import static io.deadlinebudget.policy.HopTable.PRIORITY;

import io.grpc.Status;
import java.time.Duration;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Converts between the values that the builder takes and their settings in a policy. */
final class PolicyValues {
  static final String ADAPTIVE = "adaptive";

  /** The bounds of an adaptive limit. They are one setting, so that an overlay replaces both. */
  record Range(int min, int max) {}

  private PolicyValues() {}

  /** Puts a hop's limits in place of those in {@code settings}, and keeps the other keys. */
  static SettingTree replace(SettingTree settings, HopPolicy hop) {
    return settings
        .with(CAP, hop.cap().orElse(null))
        .with(MINIMUM, hop.minimum().orElse(null))
        .with(DEFAULT_TIMEOUT, hop.defaultTimeout().orElse(null))
        .with(PRIORITY, hop.priority().orElse(null))
        .with(INTERRUPT, hop.interrupt().orElse(null));
  }

  static HopPolicy hop(SettingTree settings) {
    return new Setter<>(settings, HopPolicy.defaults())
        .set(CAP, Duration.class, HopPolicy::withCap)
        .set(MINIMUM, Duration.class, HopPolicy::withMinimum)
        .set(DEFAULT_TIMEOUT, Duration.class, HopPolicy::withDefaultTimeout)
        .set(PRIORITY, Priority.class, HopPolicy::withPriority)
        .set(INTERRUPT, Boolean.class, HopPolicy::withInterrupt)
        .value();
  }

  static SettingTree settings(Admission admission) {
    Admission plain = Admission.adaptive();
    Object concurrency =
        admission.hasCeiling()
            ? new Range(admission.minConcurrency(), admission.maxConcurrency())
            : admission.isNone() ? SettingTree.NONE : ADAPTIVE;
    return SettingTree.EMPTY
        .with("concurrency", concurrency)
        .with("queueBound", unlessDefault(admission, plain, Admission::queueBound))
        .with("shedCode", unlessDefault(admission, plain, Admission::shedCode))
        .with("streams", unlessDefault(admission, plain, Admission::admitsStreams))
        .with("holdAfterCancel", admission.holdAfterCancel().orElse(null));
  }

  static Admission admission(SettingTree settings) {
    if (SettingTree.NONE.equals(settings.values().get("concurrency"))) {
      return Admission.none();
    }
    return new Setter<>(settings, Admission.adaptive())
        .set("concurrency", Range.class, (plain, range) -> plain.withRange(range.min, range.max))
        .set("queueBound", Integer.class, Admission::withQueueBound)
        .set("shedCode", Status.Code.class, Admission::withShedCode)
        .set("streams", Boolean.class, Admission::withStreams)
        .set("holdAfterCancel", Duration.class, Admission::withHoldAfterCancel)
        .value();
  }

  static SettingTree settings(RetryBudget budget) {
    RetryBudget plain = RetryBudget.defaults().withCapacity(budget.capacity());
    return SettingTree.EMPTY
        .with(
            "tokensPerSuccess",
            budget.hasFixedTokensPerSuccess() ? budget.tokensPerSuccess() : null)
        .with("capacity", budget.hasFixedCapacity() ? budget.capacity() : null)
        .with("hedgeCost", budget.hasFixedHedgeCost() ? budget.hedgeCost() : null)
        .with("tokensPerSecond", unlessDefault(budget, plain, RetryBudget::tokensPerSecond))
        .with("initialTokens", unlessDefault(budget, plain, RetryBudget::initialTokens))
        .with("retryCost", unlessDefault(budget, plain, RetryBudget::retryCost))
        .with("sharedAs", budget.sharedName().orElse(null));
  }

  static RetryBudget retryBudget(SettingTree settings) {
    return new Setter<>(settings, RetryBudget.defaults())
        .set("tokensPerSuccess", Double.class, RetryBudget::withTokensPerSuccess)
        .set("tokensPerSecond", Double.class, RetryBudget::withTokensPerSecond)
        .set("capacity", Double.class, RetryBudget::withCapacity)
        .set("initialTokens", Double.class, RetryBudget::withInitialTokens)
        .set("retryCost", Double.class, RetryBudget::withRetryCost)
        .set("hedgeCost", Double.class, RetryBudget::withHedgeCost)
        .set("sharedAs", String.class, RetryBudget::sharedAs)
        .value();
  }

  private static <V> @Nullable Object unlessDefault(V value, V plain, Function<V, Object> setting) {
    return setting.apply(value).equals(setting.apply(plain)) ? null : setting.apply(value);
  }

  /** Calls an immutable value's {@code with} methods, for those settings that are set. */
  private record Setter<V>(SettingTree settings, V value) {
    <T> Setter<V> set(String key, Class<T> type, BiFunction<V, T, V> with) {
      return settings
          .get(key, type)
          .map(setting -> new Setter<>(settings, with.apply(value, setting)))
          .orElse(this);
    }
  }
}
