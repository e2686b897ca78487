package io.deadlinebudget.spring;

import static io.deadlinebudget.spring.internal.Property.ROOT;
import static java.util.Objects.requireNonNullElse;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.spring.BudgetProperties.AdmissionProperties;
import io.deadlinebudget.spring.BudgetProperties.Direction;
import io.deadlinebudget.spring.BudgetProperties.Policy;
import io.deadlinebudget.spring.BudgetProperties.ReserveProperties;
import io.deadlinebudget.spring.BudgetProperties.RetryBudgetProperties;
import io.deadlinebudget.spring.internal.Property;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** Turns the properties into the core's settings, and refuses a bad one by its name. */
final class ServiceSettings {
  private static final int LONGEST_NAME = 64;

  private ServiceSettings() {}

  static DeadlineBudgets.Builder builder(BudgetProperties set, String applicationName) {
    String name = requireNonNullElse(set.name(), nameFrom(applicationName));
    DeadlineBudgets.Builder builder =
        ROOT.child("name")
            .check(name, () -> DeadlineBudgets.builder(name))
            .mode(set.mode())
            .edge(set.edge())
            .reserve(reserve(set.reserve()))
            .retryBudget(retryBudget(set))
            .upwardRetryStop(set.upwardRetryStop())
            .downwardRetryStop(set.downwardRetryStop());
    policies(Section.INBOUND, set.inbound(), builder::inbound, builder::inbound);
    policies(Section.OUTBOUND, set.outbound(), builder::outbound, builder::outbound);
    set.modes()
        .services()
        .forEach(
            (key, mode) ->
                service(ROOT.child("modes"), key).check(key, () -> builder.mode(key, mode)));
    set.modes()
        .methods()
        .forEach(
            (key, mode) ->
                method(ROOT.child("modes"), key).check(key, () -> builder.mode(key, mode)));
    if (set.admission() != null) {
      Admission admission = admission(set.admission());
      if (requireNonNullElse(set.admission().enabled(), true)) {
        builder.admission(admission);
      }
    }
    return builder;
  }

  static RetryBudget retryBudget(BudgetProperties set) {
    return retryBudget(ROOT.child("retry-budget"), set.retryBudget(), RetryBudget.defaults());
  }

  static RetryBudget retryBudget(Property at, RetryBudgetProperties set, RetryBudget base) {
    RetryBudget b = at.child("capacity").apply(base, set.capacity(), RetryBudget::withCapacity);
    b = at.child("initial-tokens").apply(b, set.initialTokens(), RetryBudget::withInitialTokens);
    b =
        at.child("tokens-per-success")
            .apply(b, set.tokensPerSuccess(), RetryBudget::withTokensPerSuccess);
    b =
        at.child("tokens-per-second")
            .apply(b, set.tokensPerSecond(), RetryBudget::withTokensPerSecond);
    b = at.child("retry-cost").apply(b, set.retryCost(), RetryBudget::withRetryCost);
    b = at.child("hedge-cost").apply(b, set.hedgeCost(), RetryBudget::withHedgeCost);
    return at.child("shared-as").apply(b, set.sharedAs(), RetryBudget::sharedAs);
  }

  /** Boot allows any application name, and adding this library must not make one an error. */
  private static String nameFrom(String applicationName) {
    String name = applicationName.replaceAll("[^A-Za-z0-9._-]", "-");
    return name.isEmpty()
        ? "application"
        : name.substring(0, Math.min(name.length(), LONGEST_NAME));
  }

  private static Reserve reserve(ReserveProperties set) {
    Property at = ROOT.child("reserve");
    Duration fixed = set.fixed();
    Reserve reserve;
    if (fixed != null) {
      at.child("fraction").requireUnset(set.fraction(), at.child("fixed"));
      at.child("at-least").requireUnset(set.atLeast(), at.child("fixed"));
      at.child("at-most").requireUnset(set.atMost(), at.child("fixed"));
      reserve = at.child("fixed").check(fixed, () -> Reserve.fixed(fixed));
    } else {
      double share = requireNonNullElse(set.fraction(), 0.1);
      Duration least = requireNonNullElse(set.atLeast(), Duration.ofMillis(1));
      Duration most = requireNonNullElse(set.atMost(), Duration.ofSeconds(1));
      // One more value at each step, so that a refusal is about that value.
      at.child("fraction").check(share, () -> Reserve.fraction(share));
      at.child("at-least").check(least, () -> Reserve.fraction(share, least, least));
      reserve = at.child("at-most").check(most, () -> Reserve.fraction(share, least, most));
    }
    return set.enabled() ? reserve : Reserve.none();
  }

  private static Admission admission(AdmissionProperties set) {
    Property at = ROOT.child("admission");
    Property fixed = at.child("concurrency");
    if (set.concurrency() != null) {
      at.child("min-concurrency").requireUnset(set.minConcurrency(), fixed);
      at.child("max-concurrency").requireUnset(set.maxConcurrency(), fixed);
    }
    Admission a =
        fixed.apply(Admission.adaptive(), set.concurrency(), (was, n) -> Admission.concurrency(n));
    a =
        at.child("max-concurrency")
            .apply(a, set.maxConcurrency(), (was, n) -> was.withRange(was.minConcurrency(), n));
    a =
        at.child("min-concurrency")
            .apply(a, set.minConcurrency(), (was, n) -> was.withRange(n, was.maxConcurrency()));
    a = at.child("queue-bound").apply(a, set.queueBound(), Admission::withQueueBound);
    return at.child("shed-code").apply(a, set.shedCode(), Admission::withShedCode);
  }

  private static void policies(
      Section section,
      Direction set,
      Consumer<HopPolicy> setForAll,
      BiFunction<String, HopPolicy, ?> setNamed) {
    Property at = ROOT.child(section.name().toLowerCase(Locale.ROOT));
    HopPolicy all = policy(at, set.forAll());
    setForAll.accept(all);

    // Services come first, so that each entry is checked against those that it falls through to.
    Map<String, Policy> named = new LinkedHashMap<>(set.services());
    named.putAll(set.methods());
    set.services().keySet().forEach(key -> service(at, key));
    BudgetPolicy soFar = BudgetPolicy.empty().withHop(section, BudgetPolicy.ALL, all);
    for (var written : named.entrySet()) {
      String key = written.getKey();
      Property entry = set.methods().containsKey(key) ? method(at, key) : service(at, key);
      HopPolicy own = policy(entry, written.getValue());
      entry.check(key, () -> setNamed.apply(key, own));
      BudgetPolicy with = soFar.withHop(section, key, own);
      own.minimum()
          .ifPresent(time -> entry.child("minimum").check(time, () -> with.resolve(section, key)));
      own.cap().ifPresent(time -> entry.child("cap").check(time, () -> with.resolve(section, key)));
      soFar = with;
    }
  }

  private static HopPolicy policy(Property at, Policy set) {
    HopPolicy p = at.child("cap").apply(HopPolicy.defaults(), set.cap(), HopPolicy::withCap);
    p = at.child("default-timeout").apply(p, set.defaultTimeout(), HopPolicy::withDefaultTimeout);
    return at.child("minimum").apply(p, set.minimum(), HopPolicy::withMinimum);
  }

  private static Property service(Property parent, String key) {
    Property entry = parent.child("services").key(key);
    if (key.contains("/")) {
      throw entry.refuse(key, "a method belongs under " + parent.child("methods").name());
    }
    return entry;
  }

  /** Boot drops the slash from a key with no brackets, which would then match no method. */
  private static Property method(Property parent, String key) {
    Property entry = parent.child("methods").key(key);
    if (!key.contains("/")) {
      throw entry.refuse(key, "write the key as \"[pkg.Service/Method]\", with the brackets");
    }
    return entry;
  }
}
