package io.deadlinebudget.internal.settings;

import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What the policy says of entries or of scopes, whose code passes limits of its own. A setting
 * under the very name replaces the code's, so that a cap can be raised during an incident. One
 * under {@code *} only fills what the code left unset. Immutable.
 */
public final class ScopeTable {
  /**
   * @param replaced the keys of the settings that are written under the name itself
   */
  private record Row(Limits limits, Set<String> replaced) {}

  private final Map<String, Row> rows = new HashMap<>();
  private final Row forAll;

  ScopeTable(BudgetPolicy policy, Section section) {
    forAll = row(policy, section, BudgetPolicy.ALL);
    policy.hops(section).keySet().forEach(name -> rows.put(name, row(policy, section, name)));
  }

  /** Returns the limits in force for a name, given those that its code passed. */
  public Limits limitsOf(String name, Limits code) {
    Row row = rows.getOrDefault(name, forAll);
    Limits set = row.limits;
    if (row.replaced.isEmpty() && set.equals(Limits.NONE)) {
      return code;
    }
    return new Limits(
        row.replaced.contains("cap") || code.cap() == Nanos.NONE ? set.cap() : code.cap(),
        row.replaced.contains("defaultTimeout") || code.defaultTimeout() == Nanos.NONE
            ? set.defaultTimeout()
            : code.defaultTimeout(),
        row.replaced.contains("minimum") || code.minimum() == 0 ? set.minimum() : code.minimum(),
        true,
        row.replaced.contains("priority") || code.priority() == null
            ? set.priority()
            : code.priority(),
        set.mode(),
        set.interrupt());
  }

  private static Row row(BudgetPolicy policy, Section section, String name) {
    Set<String> replaced =
        Settings.HOP_KEYS.stream()
            .filter(
                key ->
                    !policy
                        .source(section, name, key)
                        .equals(policy.source(section, BudgetPolicy.ALL, key)))
            .collect(Collectors.toUnmodifiableSet());
    return new Row(
        Limits.of(policy.resolve(section, name), true, policy.mode(section, name).orElse(null)),
        replaced);
  }
}
