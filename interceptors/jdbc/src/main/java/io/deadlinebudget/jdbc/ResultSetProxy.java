package io.deadlinebudget.jdbc;

import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import org.jspecify.annotations.Nullable;

/** Rows. Moves go through their {@link Cursor}, if they have one. Other threads may only close. */
final class ResultSetProxy extends JdbcProxy<ResultSet> {
  final @Nullable Cursor cursor;
  private final @Nullable StatementProxy statement;
  private boolean peeked;

  ResultSetProxy(ResultSet target, @Nullable StatementProxy statement, @Nullable Cursor cursor) {
    super(ResultSet.class, target);
    this.statement = statement;
    this.cursor = cursor;
  }

  @Override
  @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
    return switch (method.getName()) {
      case "next", "previous", "first", "last", "absolute", "relative", "afterLast", "isLast" ->
          move(method, arguments);
      case "getObject" ->
          statement != null && isRefCursor(statement.connection, arguments[0])
              ? statement.fetchRefCursor(() -> forward(method, arguments))
              : forward(method, arguments);
      case "getStatement" ->
          forward(method, arguments) == null || statement == null ? null : statement.proxy();
      case "setFetchSize" -> {
        if (cursor != null) {
          cursor.onFetchSizeChanged();
        }
        yield forward(method, arguments);
      }
      case "close" -> finishAndForward(cursor, method, arguments);
      default -> forward(method, arguments);
    };
  }

  /** Looks at the first row, which the reader's first {@code next} then finds in place. */
  boolean firstRowHasNull() throws SQLException {
    peeked = target.next();
    for (int column = peeked ? target.getMetaData().getColumnCount() : 0; column > 0; column--) {
      if (target.getObject(column) == null) {
        return true;
      }
    }
    return false;
  }

  private @Nullable Object move(Method method, Object[] arguments) throws SQLException {
    boolean next = method.getName().equals("next");
    if (peeked) {
      peeked = false;
      if (next) {
        return true;
      }
    }
    return cursor == null
        ? forward(method, arguments)
        : cursor.move(next, () -> forward(method, arguments));
  }

  /** To get such a value, the PostgreSQL driver runs the cursor's whole query. */
  private boolean isRefCursor(ConnectionProxy connection, Object column) throws SQLException {
    if (connection.driver() != Driver.POSTGRES) {
      return false;
    }
    int index = column instanceof Integer given ? given : target.findColumn((String) column);
    return target.getMetaData().getColumnType(index) == Types.REF_CURSOR;
  }
}
