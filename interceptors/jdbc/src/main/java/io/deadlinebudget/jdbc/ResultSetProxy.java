package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Context;
import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Rows, which are watched if they have a fetch size, as moving on may then wait for the database.
 * One watch serves all moves made in one Context, so a row costs no timer and no event. It has no
 * cap, because it also spans the reader's own work. Other threads may only {@link #stopFetching}.
 */
final class ResultSetProxy extends JdbcProxy<ResultSet> {
  private final @Nullable StatementProxy statement;
  private boolean mayFetch;
  private long rowsRead;
  private volatile @Nullable Watch watch;
  private @Nullable Context watchedFor;

  ResultSetProxy(ResultSet target, @Nullable StatementProxy statement, boolean mayFetch) {
    super(ResultSet.class, target);
    this.statement = statement;
    this.mayFetch = mayFetch;
  }

  @Override
  @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
    return switch (method.getName()) {
      case "next", "previous", "first", "last", "absolute", "relative", "afterLast", "isLast" ->
          move(method, arguments);
      case "getStatement" ->
          forward(method, arguments) == null || statement == null ? null : statement.proxy();
      case "close" -> {
        stopFetching();
        yield forward(method, arguments);
      }
      default -> forward(method, arguments);
    };
  }

  private @Nullable Object move(Method method, Object[] arguments) throws SQLException {
    boolean next = method.getName().equals("next");
    Watch current = next && isInFirstBatch() ? null : currentWatch();
    Object moved =
        current == null
            ? forward(method, arguments)
            : current.run(() -> forward(method, arguments));
    if (next && Boolean.FALSE.equals(moved)) {
      mayFetch = false;
      stopFetching();
    }
    return moved;
  }

  /** Those rows came with the statement, so reading them waits for nothing. */
  private boolean isInFirstBatch() throws SQLException {
    return mayFetch && watch == null && rowsRead++ < target.getFetchSize();
  }

  private @Nullable Watch currentWatch() throws SQLException {
    if (!mayFetch || statement == null) {
      return null;
    }
    Context context = Context.current();
    if (watch == null || !context.equals(watchedFor)) {
      stopFetching();
      if (target.getFetchSize() != 0) {
        watch =
            statement.connection.watch(
                BudgetDataSource.FETCH, statement.target, HopPolicy.defaults());
        watchedFor = context;
      }
    }
    return watch;
  }

  void stopFetching() {
    Watch current = watch;
    if (current != null && statement != null) {
      watch = null;
      statement.connection.release(current);
    }
  }
}
