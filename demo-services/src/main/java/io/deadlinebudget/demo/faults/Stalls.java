package io.deadlinebudget.demo.faults;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Makes queries for orders slow inside the database itself, by adding a condition that sleeps. So
 * only a real cancel ends one early. Thread-safe.
 */
final class Stalls {
  private static final String POSTGRES = " AND (SELECT COUNT(*) FROM pg_sleep(%s / 1000.0)) > 0";

  /** H2 cannot cancel a function, but looks for a cancel every 128 rows. So it sleeps in steps. */
  private static final String H2 =
      " AND (SELECT COUNT(CASE WHEN MOD(X, 128) = 0 THEN DEMO_SLEEP(5) END)"
          + " FROM SYSTEM_RANGE(1, %s / 5 * 128)) = 0";

  private final Supplier<Duration> stall;
  private final CompletableFuture<Optional<Duration>> first = new CompletableFuture<>();

  Stalls(Supplier<Duration> stall) {
    this.stall = stall;
  }

  DataSource around(DataSource pool) throws SQLException {
    String condition = prepare(pool);
    return proxy(
        DataSource.class,
        (self, method, args) -> {
          Object result = forward(pool, method, args);
          return result instanceof Connection connection ? around(connection, condition) : result;
        });
  }

  private Connection around(Connection connection, String condition) {
    AtomicReference<@Nullable Long> stalledAt = new AtomicReference<>();
    return proxy(
        Connection.class,
        (self, method, args) -> {
          long millis = stall.get().toMillis();
          if (millis > 0
              && method.getName().equals("prepareStatement")
              && args[0] instanceof String sql
              && sql.contains("demo_orders")) {
            args[0] = sql + condition.formatted(millis);
            stalledAt.set(System.nanoTime());
          }
          Long start = stalledAt.get();
          if (start != null && method.getName().equals("close")) {
            first.complete(Optional.of(Duration.ofNanos(System.nanoTime() - start)));
          }
          return forward(connection, method, args);
        });
  }

  /** Returns how long the first stalled query kept its connection, if one ends in time. */
  Optional<Duration> awaitFirst(Duration patience) {
    return first.copy().completeOnTimeout(Optional.empty(), patience.toNanos(), NANOSECONDS).join();
  }

  private static String prepare(DataSource pool) throws SQLException {
    try (Connection connection = pool.getConnection();
        Statement statement = connection.createStatement()) {
      if (!connection.getMetaData().getDatabaseProductName().equals("H2")) {
        return POSTGRES;
      }
      statement.execute("CREATE ALIAS IF NOT EXISTS DEMO_SLEEP FOR 'java.lang.Thread.sleep(long)'");
      return H2;
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(Stalls.class.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static Object forward(Object target, Method method, Object[] args) throws Throwable {
    try {
      return method.invoke(target, args);
    } catch (InvocationTargetException e) {
      throw e.getTargetException();
    }
  }
}
