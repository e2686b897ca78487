package io.deadlinebudget.jdbc;

import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Cancels a statement in the way that its driver needs. */
final class Drivers {
  private Drivers() {}

  /**
   * The PostgreSQL driver's {@code Statement.cancel} acts once for each execution, even if the
   * server had not begun it, and not at all while a cursor fetches. Its connection always cancels.
   */
  static void cancel(Connection connection, Statement statement) throws SQLException {
    Method cancelQuery = postgresCancel(connection);
    if (cancelQuery != null && connection.isWrapperFor(cancelQuery.getDeclaringClass())) {
      JdbcProxy.call(connection.unwrap(cancelQuery.getDeclaringClass()), cancelQuery);
    } else {
      statement.cancel();
    }
  }

  private static @Nullable Method postgresCancel(Connection connection) {
    try {
      ClassLoader loader = connection.getClass().getClassLoader();
      return Class.forName("org.postgresql.PGConnection", false, loader).getMethod("cancelQuery");
    } catch (ClassNotFoundException | NoSuchMethodException notPostgres) {
      return null;
    }
  }
}
