package io.deadlinebudget.spring;

import static io.deadlinebudget.spring.internal.Property.ROOT;
import static java.util.Objects.requireNonNullElse;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.spring.BudgetProperties.Direction;
import io.deadlinebudget.spring.BudgetProperties.ReserveProperties;
import io.deadlinebudget.spring.BudgetProperties.RetryBudgetProperties;
import io.deadlinebudget.spring.internal.HopProperties;
import io.deadlinebudget.spring.internal.Property;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Turns the properties into the core's settings, and refuses a bad one by its name. */
final class ServiceSettings {
  private static final int LONGEST_NAME = 64;

  /** The value for one gRPC service or method, and the property that holds it. */
  record Named<T>(String key, T value, Property at) {}

  private ServiceSettings() {}

  static DeadlineBudgets.Builder builder(BudgetProperties set, String applicationName) {
    String name = requireNonNullElse(set.name(), nameFrom(applicationName));
    DeadlineBudgets.Builder builder =
        ROOT.child("name")
            .check(name, () -> DeadlineBudgets.builder(name))
            .mode(set.mode())
            .edge(set.edge())
            .logVerdicts(set.logVerdicts())
            .reserve(reserve(set.reserve()))
            .retryBudget(retryBudget(set))
            .upwardRetryStop(set.upwardRetryStop())
            .downwardRetryStop(set.downwardRetryStop());
    builder.settings(hops(set));
    byName(ROOT.child("modes"), set.modes().services(), set.modes().methods())
        .forEach(named -> named.at.check(named.key, () -> builder.mode(named.key, named.value)));
    AdmissionSettings.addTo(builder, set.admission());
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

  /** Returns the limits of every section. */
  static BudgetPolicy hops(BudgetProperties set) {
    BudgetPolicy policy = withCalls(BudgetPolicy.empty(), Section.INBOUND, set.inbound());
    policy = withCalls(policy, Section.OUTBOUND, set.outbound());
    policy = withNames(policy, Section.ENTRIES, set.entries());
    return withNames(policy, Section.SCOPES, set.scopes());
  }

  /** Services come first, so that each name is checked against those that it falls through to. */
  static <T> List<Named<T>> byName(
      Property parent, Map<String, T> services, Map<String, T> methods) {
    List<Named<T>> all = new ArrayList<>();
    services.forEach((key, value) -> all.add(new Named<>(key, value, service(parent, key))));
    methods.forEach((key, value) -> all.add(new Named<>(key, value, method(parent, key))));
    return all;
  }

  private static BudgetPolicy withCalls(BudgetPolicy base, Section section, Direction set) {
    Property at = propertyOf(section);
    BudgetPolicy policy = set.forAll().addTo(base, section, BudgetPolicy.ALL, at);
    for (Named<HopProperties> named : byName(at, set.services(), set.methods())) {
      policy = named.value.addTo(policy, section, named.key, named.at);
    }
    return policy;
  }

  private static BudgetPolicy withNames(
      BudgetPolicy base, Section section, Map<String, HopProperties> set) {
    // The name for all comes first, so that the others are checked against it.
    Set<String> names = new LinkedHashSet<>(List.of(BudgetPolicy.ALL));
    names.addAll(set.keySet());
    BudgetPolicy policy = base;
    for (String name : names) {
      HopProperties own = set.get(name);
      if (own != null) {
        policy = own.addTo(policy, section, name, propertyOf(section).key(name));
      }
    }
    return policy;
  }

  private static Property propertyOf(Section section) {
    return ROOT.child(section.name().toLowerCase(Locale.ROOT));
  }

  private static Property service(Property parent, String key) {
    Property entry = parent.child("services").key(key);
    if (key.contains("/")) {
      throw entry.refuse(key, "a method belongs under " + parent.child("methods").name());
    }
    if (key.equals(BudgetPolicy.ALL)) {
      throw entry.refuse(
          key, "what holds for all services belongs directly under " + parent.name());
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
