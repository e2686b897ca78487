package io.deadlinebudget.jdbc;

import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Cancels a statement in the way that its driver needs. */
record Cancellation(Connection connection, Statement statement) implements Watch.Stopper {
  /**
   * The PostgreSQL driver's {@code Statement.cancel} acts once for each execution, even if the
   * server had not begun it, and not at all while a cursor fetches. Its connection always cancels.
   */
  @Override
  public void stop() throws SQLException {
    Method cancelQuery = postgresCancel();
    if (cancelQuery != null && connection.isWrapperFor(cancelQuery.getDeclaringClass())) {
      JdbcProxy.call(connection.unwrap(cancelQuery.getDeclaringClass()), cancelQuery);
    } else {
      statement.cancel();
    }
  }

  /**
   * H2 marks the parsed command, and keeps a mark that came too late in the session's cache, where
   * it would fail the next run of that SQL. Setting the schema empties the cache.
   */
  @Override
  public void cleanUp() throws SQLException {
    if ("H2".equals(connection.getMetaData().getDatabaseProductName())) {
      connection.setSchema(connection.getSchema());
    }
  }

  private @Nullable Method postgresCancel() {
    try {
      ClassLoader loader = connection.getClass().getClassLoader();
      return Class.forName("org.postgresql.PGConnection", false, loader).getMethod("cancelQuery");
    } catch (ClassNotFoundException | NoSuchMethodException notPostgres) {
      return null;
    }
  }
}
