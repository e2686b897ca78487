package io.deadlinebudget.spring;

import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/** A property's full name. The core checks the values; this puts the name on its refusals. */
record Property(String name) {
  static final Property ROOT = new Property("deadline-budget");

  Property child(String child) {
    return new Property(name + '.' + child);
  }

  Property key(String key) {
    return new Property(name + '[' + key + ']');
  }

  /** Returns {@code base} with this property's value, or as it is if the property is not set. */
  <T, V> T apply(T base, @Nullable V value, BiFunction<T, V, T> with) {
    return value == null ? base : check(value, () -> with.apply(base, value));
  }

  <T> T check(Object value, Supplier<T> use) {
    try {
      return use.get();
    } catch (IllegalArgumentException e) {
      throw refuse(value, String.valueOf(e.getMessage()));
    }
  }

  void requireUnset(@Nullable Object value, Property rival) {
    if (value != null) {
      throw refuse(value, "it cannot be set together with " + rival.name);
    }
  }

  RuntimeException refuse(Object value, String reason) {
    return new InvalidConfigurationPropertyValueException(name, value, reason);
  }
}
