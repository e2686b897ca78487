package io.deadlinebudget.jdbc;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.Wrapper;
import org.jspecify.annotations.Nullable;

/** Stands in for one JDBC object. It has an identity of its own, and can be unwrapped. */
abstract class JdbcProxy<T extends Wrapper> implements InvocationHandler {
  private static final Object[] NO_ARGUMENTS = {};

  final T target;
  private final Class<? extends T> type;
  private @Nullable T proxy;

  JdbcProxy(Class<? extends T> type, T target) {
    this.type = type;
    this.target = target;
  }

  /** Returns what the user holds. The first call comes before any other thread can see it. */
  final T proxy() {
    if (proxy == null) {
      ClassLoader loader = JdbcProxy.class.getClassLoader();
      proxy = type.cast(Proxy.newProxyInstance(loader, new Class<?>[] {type}, this));
    }
    return proxy;
  }

  /** Carries out a method of the JDBC interface itself. */
  abstract @Nullable Object handle(Method method, Object[] arguments) throws SQLException;

  @Override
  @SuppressWarnings("ReferenceEquality")
  public final @Nullable Object invoke(Object self, Method method, Object @Nullable [] given)
      throws SQLException {
    Object[] arguments = given == null ? NO_ARGUMENTS : given;
    return switch (method.getName()) {
      case "equals" -> self == arguments[0];
      case "hashCode" -> System.identityHashCode(self);
      case "unwrap" -> unwrap(self, (Class<?>) arguments[0]);
      case "isWrapperFor" -> isWrapperFor((Class<?>) arguments[0]);
      default -> handle(method, arguments);
    };
  }

  private Object unwrap(Object self, Class<?> wanted) throws SQLException {
    if (wanted.isInstance(self)) {
      return self;
    }
    return wanted.isInstance(target) ? target : target.unwrap(wanted);
  }

  private boolean isWrapperFor(Class<?> wanted) throws SQLException {
    return wanted.isInstance(target) || target.isWrapperFor(wanted);
  }

  /** Passes a call on to the target. */
  final @Nullable Object forward(Method method, Object[] arguments) throws SQLException {
    return Reflection.call(target, method, arguments);
  }

  /** Passes on a call that closes the rows of {@code cursor}, even if finishing them fails. */
  final @Nullable Object finishAndForward(@Nullable Cursor cursor, Method close, Object[] arguments)
      throws SQLException {
    try {
      if (cursor != null) {
        cursor.finish();
      }
    } finally {
      forward(close, arguments);
    }
    return null;
  }
}
