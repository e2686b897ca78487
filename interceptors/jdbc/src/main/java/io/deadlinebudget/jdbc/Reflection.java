package io.deadlinebudget.jdbc;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Calls methods of drivers and pools, on which the module does not depend. */
final class Reflection {
  private Reflection() {}

  /** Calls a method, and throws what it throws. */
  static @Nullable Object call(@Nullable Object receiver, Method method, Object... arguments)
      throws SQLException {
    try {
      return method.invoke(receiver, arguments);
    } catch (InvocationTargetException e) {
      throw rethrow(e.getTargetException());
    } catch (IllegalAccessException e) {
      throw new SQLFeatureNotSupportedException(method + " cannot be called", e);
    }
  }

  /** Calls a public method that has no parameters. */
  static @Nullable Object call(Object receiver, String method) throws SQLException {
    try {
      return call(receiver, receiver.getClass().getMethod(method));
    } catch (NoSuchMethodException e) {
      throw new SQLFeatureNotSupportedException(receiver.getClass() + " lacks " + method, e);
    }
  }

  /** Calls a public method that has no parameters and never returns null. */
  static Object get(Object receiver, String method) throws SQLException {
    return Objects.requireNonNull(call(receiver, method), method);
  }

  /** Returns a private field's value, or null if there is no such field or it is closed to us. */
  static @Nullable Object field(Object owner, String name) {
    try {
      Field field = owner.getClass().getDeclaredField(name);
      return field.trySetAccessible() ? field.get(owner) : null;
    } catch (NoSuchFieldException | IllegalAccessException e) {
      return null;
    }
  }

  /** Calls the static {@code getInstance} of a class from the same jar as its argument. */
  static Object create(String className, Object argument) throws SQLException {
    Class<?> parameter = argument.getClass();
    try {
      Class<?> type = Class.forName(className, true, parameter.getClassLoader());
      return Objects.requireNonNull(call(null, type.getMethod("getInstance", parameter), argument));
    } catch (ClassNotFoundException | NoSuchMethodException e) {
      throw new SQLFeatureNotSupportedException(className + " cannot be created", e);
    }
  }

  /** Returns {@code thrown} for the caller to throw, or throws it if it is no SQL exception. */
  static SQLException rethrow(Throwable thrown) {
    if (thrown instanceof SQLException checked) {
      return checked;
    }
    if (thrown instanceof Error error) {
      throw error;
    }
    throw thrown instanceof RuntimeException unchecked
        ? unchecked
        : new UndeclaredThrowableException(thrown);
  }
}
