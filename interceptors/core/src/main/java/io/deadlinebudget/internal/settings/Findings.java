package io.deadlinebudget.internal.settings;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.Names;
import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.policy.HopPolicy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Works out which settings do nothing, from a policy and what has been seen of the traffic.
 *
 * @param used the names of the hops so far
 * @param knowsServedMethods whether the inbound ones are all that the service has
 * @param configs the service config under which each method was last called
 * @param calleeMinimums what servers said that they need, when they refused a call
 */
record Findings(
    BudgetPolicy policy,
    Map<Section, Set<String>> used,
    boolean knowsServedMethods,
    Map<String, ServiceConfig> configs,
    Map<String, Duration> calleeMinimums) {

  private static final int ONE_TYPO = 1;

  /**
   * A name in the policy, the sections whose hops it can match, and the names written beside it.
   */
  private record Written(
      String path, String name, List<Section> sections, Set<String> neighbours) {}

  List<Warning> all() {
    Set<Warning> found = new LinkedHashSet<>(sure());
    written()
        .filter(name -> !usedBy(name).isEmpty())
        .flatMap(name -> unmatched(name).stream())
        .forEach(found::add);
    found.addAll(unusedConfigs());
    return List.copyOf(found);
  }

  /** Returns the findings that need no further traffic to confirm them. */
  List<Warning> sure() {
    List<Warning> found = new ArrayList<>(policy.warnings());
    written()
        .filter(name -> !usedBy(name).contains(name.name))
        .filter(name -> isComplete(name) || isTypoOf(name, usedBy(name)))
        .forEach(name -> unmatched(name).ifPresent(found::add));
    Stream.concat(configs.keySet().stream(), calleeMinimums.keySet().stream())
        .sorted()
        .flatMap(method -> ofCall(method).stream())
        .forEach(found::add);
    return found;
  }

  /** Returns the names that match nothing and are one typo from a name that has come into use. */
  List<Warning> nearMissesOf(Section section, String inUse) {
    Set<String> forms = withServices(section, Set.of(inUse));
    return written()
        .filter(name -> name.sections.contains(section) && isTypoOf(name, forms))
        .flatMap(name -> unmatched(name).stream())
        .toList();
  }

  /** Returns what keeps the calls of one outbound method from being made as their settings say. */
  List<Warning> ofCall(String method) {
    List<Warning> found = new ArrayList<>();
    HopPolicy hop = policy.resolve(Section.OUTBOUND, method);
    ServiceConfig config = configs.getOrDefault(method, ServiceConfig.empty());
    Duration timeout = config.forMethod(method).flatMap(MethodConfig::timeout).orElse(null);
    Duration minimum = hop.minimum().orElse(Duration.ZERO);
    if (timeout != null && minimum.compareTo(timeout) > 0) {
      found.add(
          about(
              method,
              "minimum",
              "the minimum of %s is above the service config's timeout of %s, so every call of %s is refused; lower it, or raise the timeout",
              minimum,
              timeout));
    }
    Duration cap = hop.cap().orElse(null);
    Duration needed = calleeMinimums.get(method);
    if (cap != null && needed != null && cap.compareTo(needed) <= 0) {
      found.add(
          about(
              method,
              "cap",
              "the cap of %s leaves less than the %s that the server of %s needs, so it refuses the calls; raise the cap, or lower its minimum",
              cap,
              needed));
    }
    Set<String> forms = withServices(Section.OUTBOUND, Set.of(method));
    Set<String> called = withServices(Section.OUTBOUND, configs.keySet());
    // A config often lists a whole API, so an entry that is not called is no fault by itself.
    if (!config.namedEntries().containsKey(method)) {
      for (String name : config.namedEntries().keySet()) {
        if (!called.contains(name)) {
          Names.nearest(name, forms, ONE_TYPO)
              .ifPresent(meant -> found.add(inConfig(config, name, Optional.of(meant))));
        }
      }
    }
    return found;
  }

  /** Returns the first entry of each config in which no entry has matched a call. */
  private List<Warning> unusedConfigs() {
    Set<String> called = withServices(Section.OUTBOUND, configs.keySet());
    return configs.values().stream()
        .distinct()
        .filter(config -> Collections.disjoint(config.namedEntries().keySet(), called))
        .flatMap(
            config ->
                config.namedEntries().keySet().stream()
                    .limit(1)
                    .map(name -> inConfig(config, name, Names.nearest(name, called))))
        .toList();
  }

  private Stream<Written> written() {
    Stream<Written> hops =
        Stream.of(Section.values())
            .flatMap(
                section ->
                    written(
                        section.name().toLowerCase(Locale.ROOT),
                        policy.hops(section).keySet(),
                        section));
    return Stream.of(
            hops,
            written("modes", policy.modes().keySet(), Section.INBOUND, Section.OUTBOUND),
            written("admission", admitted(false), Section.INBOUND),
            written("admission", admitted(true), Section.ENTRIES))
        .flatMap(names -> names);
  }

  /** Returns the names with admission that are routes, or are not. Only a route's has a space. */
  private Set<String> admitted(boolean routes) {
    return policy.admission().keySet().stream()
        .filter(name -> name.contains(" ") == routes)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  private static Stream<Written> written(String key, Set<String> names, Section... sections) {
    return names.stream()
        .filter(name -> !name.equals(BudgetPolicy.ALL))
        .map(
            name ->
                new Written(
                    "$." + key + "." + Printable.text(name), name, List.of(sections), names));
  }

  private Optional<Warning> unmatched(Written name) {
    Set<String> known = usedBy(name);
    if (known.contains(name.name)) {
      return Optional.empty();
    }
    String fault =
        isComplete(name)
            ? "names no method or service of this server"
            : "has matched nothing so far";
    return Optional.of(
        new Warning(
            name.path,
            Printable.value(name.name) + " " + fault + hint(Names.nearest(name.name, known))));
  }

  /**
   * A policy that names both GetItem and GetItems means both, so neither is a typo of the other.
   */
  private static boolean isTypoOf(Written name, Set<String> inUse) {
    List<String> unnamed = inUse.stream().filter(used -> !name.neighbours.contains(used)).toList();
    return Names.nearest(name.name, unnamed, ONE_TYPO).isPresent();
  }

  private boolean isComplete(Written name) {
    return knowsServedMethods && name.sections.equals(List.of(Section.INBOUND));
  }

  private Set<String> usedBy(Written name) {
    Set<String> known = new HashSet<>();
    name.sections.forEach(
        section -> known.addAll(withServices(section, used.getOrDefault(section, Set.of()))));
    return known;
  }

  /** Adds the gRPC service of each method, since a setting may name either. */
  private static Set<String> withServices(Section section, Set<String> names) {
    return section == Section.ENTRIES || section == Section.SCOPES
        ? names
        : names.stream()
            .flatMap(name -> MethodLookup.namesFor(name).stream())
            .collect(Collectors.toSet());
  }

  private Warning about(String method, String setting, String form, Duration own, Duration other) {
    return new Warning(
        policy.source(Section.OUTBOUND, method, setting).orElseThrow(),
        form.formatted(Durations.format(own), Durations.format(other), Printable.text(method)));
  }

  private static Warning inConfig(ServiceConfig config, String name, Optional<String> nearest) {
    String entry = Objects.requireNonNull(config.namedEntries().get(name)).source();
    return new Warning(
        entry,
        "the service config's "
            + Printable.value(name)
            + " has matched no call so far"
            + hint(nearest));
  }

  private static String hint(Optional<String> nearest) {
    return nearest.map(name -> "; the nearest name in use is " + Printable.value(name)).orElse("");
  }
}
