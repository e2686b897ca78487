package io.deadlinebudget.spring.clients;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * The one place that reads Spring's private fields. Spring offers no way to abort a blocking
 * request, nor to get a builder's request factory. Callers warn when a field is missing.
 */
final class SpringFields {
  private SpringFields() {}

  /** Returns the value of a field, or null if it is unset, missing or out of reach. */
  static @Nullable Object read(Object owner, String name) {
    Field field = ReflectionUtils.findField(owner.getClass(), name);
    return field != null && field.trySetAccessible()
        ? ReflectionUtils.getField(field, owner)
        : null;
  }
}
