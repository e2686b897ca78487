package io.deadlinebudget.internal.settings;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.policy.Mode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a service's policy comes from: its code, the file over that, then the modes that were
 * switched while it runs, and on top an operator's overrides. Immutable.
 *
 * @param codeModes the code's modes by name, kept apart because they can be cleared
 * @param switched modes by name, or by {@code *} for the service's own
 */
public record Layers(
    BudgetPolicy code,
    Map<String, Mode> codeModes,
    BudgetPolicy file,
    Map<String, Mode> switched,
    BudgetPolicy overrides) {

  public Layers {
    codeModes = Map.copyOf(codeModes);
    switched = Map.copyOf(switched);
    requireSameService(code, file);
    requireSameService(code, overrides);
  }

  /** Starts with no switched modes and no overrides. */
  public Layers(BudgetPolicy code, Map<String, Mode> codeModes, BudgetPolicy file) {
    this(code, codeModes, file, Map.of(), BudgetPolicy.empty());
  }

  /** Refuses a layer that names another service than the code does. */
  public static void requireSameService(BudgetPolicy code, BudgetPolicy layer) {
    if (layer.service().isPresent() && !layer.service().equals(code.service())) {
      throw new IllegalArgumentException(
          "Bad policy at $.service: expected \"%s\", which is this service's name, but found \"%s\""
              .formatted(code.service().orElseThrow(), layer.service().orElseThrow()));
    }
  }

  Layers withOverrides(BudgetPolicy next) {
    return new Layers(code, codeModes, file, switched, next);
  }

  /** Replaces the file. A switched mode stays, unless this update changes that very mode. */
  Layers withFile(BudgetPolicy next) {
    Map<String, Mode> kept = new HashMap<>(switched);
    kept.keySet().removeIf(name -> !modesIn(next, name).equals(modesIn(file, name)));
    return new Layers(code, codeModes, next, kept, overrides);
  }

  /** Switches a name's mode or, with null, takes away the one that code gave it. */
  Layers withMode(String name, @Nullable Mode mode) {
    Map<String, Mode> inCode = new HashMap<>(codeModes);
    Map<String, Mode> onTop = new HashMap<>(switched);
    inCode.remove(name);
    onTop.compute(name, (unused, was) -> mode);
    return new Layers(code, inCode, file, onTop, overrides);
  }

  /** Returns all layers as one policy. */
  BudgetPolicy merged() {
    BudgetPolicy base = withModes(code, codeModes);
    // With no file, a contradiction is left to the tables, whose messages speak of code and not of
    // paths.
    BudgetPolicy below =
        withModes(file.equals(BudgetPolicy.empty()) ? base : base.overlaidWith(file), switched);
    return overrides.equals(BudgetPolicy.empty()) ? below : below.overlaidWith(overrides);
  }

  /** Returns the caps and modes, of the file or of a switch, that an override hides. */
  List<Warning> hidden() {
    BudgetPolicy below = withModes(file, switched);
    List<String> paths = new ArrayList<>();
    if (overrides.mode().isPresent() && below.mode().isPresent()) {
      paths.add("$.mode");
    }
    for (Section section : Section.values()) {
      for (String name : overrides.hops(section).keySet()) {
        for (String setting : List.of("cap", "mode")) {
          Optional<String> path = overrides.source(section, name, setting);
          below
              .source(section, name, setting)
              .filter(
                  own ->
                      path.equals(Optional.of(own))
                          || (path.isPresent() && own.equals("$.modes." + name)))
              .ifPresent(paths::add);
        }
      }
    }
    return paths.stream()
        .distinct()
        .map(
            path ->
                new Warning(path, "an override hides this value until the override is taken away"))
        .toList();
  }

  /** Returns the layer from which a hop's setting comes, given its path in the merged policy. */
  String layerOf(Section section, String name, String setting, String path) {
    Optional<String> found = Optional.of(path);
    if (overrides.source(section, name, setting).equals(found)) {
      return "override";
    }
    if (withModes(BudgetPolicy.empty(), switched).source(section, name, setting).equals(found)) {
      return "setMode";
    }
    return file.source(section, name, setting).equals(found) ? "file" : "code";
  }

  /** Returns each mode that a switch of this name would hide. */
  private static List<Optional<Mode>> modesIn(BudgetPolicy policy, String name) {
    return sectionsOf(name).stream()
        .map(
            section ->
                policy
                    .mode(section, name)
                    .or(() -> name.equals(BudgetPolicy.ALL) ? policy.mode() : Optional.empty()))
        .toList();
  }

  private static List<Section> sectionsOf(String name) {
    return name.equals(BudgetPolicy.ALL)
        ? List.of(Section.values())
        : List.of(Section.INBOUND, Section.OUTBOUND);
  }

  private static BudgetPolicy withModes(BudgetPolicy base, Map<String, Mode> modes) {
    BudgetPolicy policy = base;
    for (var entry : modes.entrySet()) {
      String name = entry.getKey();
      Mode mode = entry.getValue();
      policy = name.equals(BudgetPolicy.ALL) ? policy.withMode(mode) : policy.withMode(name, mode);
      for (Section section : sectionsOf(name)) {
        // A mode under the name in one section would win over the one that holds for all sections.
        if (policy.mode(section, name).orElse(mode) != mode) {
          policy = policy.withMode(section, name, mode);
        }
      }
    }
    return policy;
  }
}
