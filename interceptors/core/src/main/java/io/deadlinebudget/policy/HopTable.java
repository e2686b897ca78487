package io.deadlinebudget.policy;

import static io.deadlinebudget.policy.BudgetPolicy.ALL;

import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One section of a policy, in which a setting falls through from a method to its service to all.
 */
record HopTable(SettingTree policy, Section section) {
  static final String CAP = "cap";
  static final String MINIMUM = "minimum";
  static final String DEFAULT_TIMEOUT = "defaultTimeout";
  static final String PRIORITY = "priority";
  static final String INTERRUPT = "interrupt";
  static final String MODE = "mode";

  /** The settings that fall through. */
  static final List<String> SETTINGS =
      List.of(CAP, MINIMUM, DEFAULT_TIMEOUT, PRIORITY, INTERRUPT, MODE);

  /** A setting's value, and its JSON path in the policy. */
  record Found<T>(T value, String path) {}

  Set<String> names() {
    return policy.child(section.key).values().keySet();
  }

  /** The settings that are written under this very name. */
  SettingTree own(String name) {
    return policy.child(section.key).child(name);
  }

  String path(String name) {
    return "$." + section.key + "." + Printable.text(name);
  }

  /** The setting in force for a name, which may be {@link SettingTree#NONE}. */
  Optional<Found<Object>> find(String name, String setting) {
    for (String level : levels(name)) {
      Object value = own(level).values().get(setting);
      if (value != null) {
        return Optional.of(new Found<>(value, path(level) + "." + setting));
      }
      Object eitherWay = policy.child("modes").values().get(level);
      if (eitherWay != null && setting.equals(MODE) && section.holdsMethods()) {
        return Optional.of(new Found<>(eitherWay, "$.modes." + Printable.text(level)));
      }
    }
    return Optional.empty();
  }

  Optional<Found<Duration>> findTime(String name, String setting) {
    return find(name, setting)
        .filter(found -> found.value instanceof Duration)
        .map(found -> new Found<>((Duration) found.value, found.path));
  }

  /** The limits in force for a name. */
  HopPolicy resolve(String name) {
    SettingTree settings =
        levels(name).stream()
            .map(this::own)
            .reduce(SettingTree.EMPTY, (narrower, wider) -> wider.overlaidWith(narrower));
    Duration minimum = settings.get(MINIMUM, Duration.class).orElse(Duration.ZERO);
    Duration cap = settings.get(CAP, Duration.class).orElse(minimum);
    Checks.require(
        minimum.compareTo(cap) <= 0,
        "the minimum of " + name,
        "at most its cap of " + cap,
        minimum);
    return PolicyValues.hop(settings);
  }

  private List<String> levels(String name) {
    List<String> named = section.holdsMethods() ? MethodLookup.namesFor(name) : List.of(name);
    return Stream.concat(named.stream(), Stream.of(ALL)).toList();
  }
}
