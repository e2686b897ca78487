package io.deadlinebudget.spring.internal;

import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/** A property's full name. The core checks the values; this puts the name on its refusals. */
public record Property(String name) {
  public static final Property ROOT = new Property("deadline-budget");

  public Property child(String child) {
    return new Property(name + '.' + child);
  }

  public Property key(String key) {
    return new Property(name + '[' + key + ']');
  }

  /** Returns {@code base} with this property's value, or as it is if the property is not set. */
  public <T, V> T apply(T base, @Nullable V value, BiFunction<T, V, T> with) {
    return value == null ? base : check(value, () -> with.apply(base, value));
  }

  public <T> T check(Object value, Supplier<T> use) {
    try {
      return use.get();
    } catch (IllegalArgumentException e) {
      throw refuse(value, String.valueOf(e.getMessage()));
    }
  }

  public void requireUnset(@Nullable Object value, Property rival) {
    if (value != null) {
      throw refuse(value, "it cannot be set together with " + rival.name);
    }
  }

  public RuntimeException refuse(Object value, String reason) {
    return new InvalidConfigurationPropertyValueException(name, value, reason);
  }
}
