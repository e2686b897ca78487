package io.deadlinebudget.jdbc;

import java.lang.reflect.Method;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Keeps the way back from a connection's metadata inside the wrapper. */
final class MetaDataProxy extends JdbcProxy<DatabaseMetaData> {
  private final ConnectionProxy connection;

  MetaDataProxy(DatabaseMetaData target, ConnectionProxy connection) {
    super(DatabaseMetaData.class, target);
    this.connection = connection;
  }

  @Override
  @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
    Object result = forward(method, arguments);
    if (result instanceof ResultSet rows) {
      Statement source = rows.getStatement();
      StatementProxy statement =
          source == null ? null : new StatementProxy(Statement.class, source, connection, null);
      return new ResultSetProxy(rows, statement, null).proxy();
    }
    return method.getName().equals("getConnection") ? connection.proxy() : result;
  }
}
