package io.deadlinebudget.policy;

import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a policy, nested and named as in its file. A value is another tree, or a setting
 * that has been parsed, such as a {@code Duration}. A setting that is not set has no key, which is
 * what lets one policy lie over another. Immutable.
 */
record SettingTree(Map<String, Object> values) {
  static final SettingTree EMPTY = new SettingTree(Map.of());

  /** The value of a limit that a policy takes away. */
  static final String NONE = "none";

  SettingTree {
    values = values.isEmpty() ? Map.of() : Collections.unmodifiableMap(new TreeMap<>(values));
  }

  boolean has(String key) {
    return values.containsKey(key);
  }

  /** Returns nothing if the key is not set, or holds something else, such as {@link #NONE}. */
  <T> Optional<T> get(String key, Class<T> type) {
    return Optional.ofNullable(values.get(key)).filter(type::isInstance).map(type::cast);
  }

  SettingTree child(String key) {
    return get(key, SettingTree.class).orElse(EMPTY);
  }

  /** Sets a key, or unsets it if the value is null. */
  SettingTree with(String key, @Nullable Object value) {
    Map<String, Object> changed = new TreeMap<>(values);
    changed.compute(key, (sameKey, old) -> value);
    return new SettingTree(changed);
  }

  /** Changes a child, and leaves it out if that empties it. */
  SettingTree withChild(String key, UnaryOperator<SettingTree> change) {
    SettingTree changed = change.apply(child(key));
    return with(key, changed.equals(EMPTY) ? null : changed);
  }

  SettingTree overlaidWith(SettingTree upper) {
    Map<String, Object> merged = new TreeMap<>(values);
    upper.values.forEach((key, value) -> merged.merge(key, value, SettingTree::overlay));
    return new SettingTree(merged);
  }

  private static Object overlay(Object lower, Object upper) {
    return lower instanceof SettingTree below && upper instanceof SettingTree above
        ? below.overlaidWith(above)
        : upper;
  }
}
