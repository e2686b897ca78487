package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A borrowed connection. Its own methods, commit and rollback among them, are never refused or cut.
 * Closing it, from any thread, ends its watches before the next borrower can have it.
 */
final class ConnectionProxy extends JdbcProxy<Connection> {
  private final HopPolicy policy;
  private final @Nullable StatementNames names;
  private final Set<Watch> watches = ConcurrentHashMap.newKeySet();
  private @Nullable Driver driver;

  /** The last result that streamed. A connection carries one stream at a time. */
  private volatile @Nullable Cursor stream;

  ConnectionProxy(Connection target, HopPolicy policy, @Nullable StatementNames names) {
    super(Connection.class, target);
    this.policy = policy;
    this.names = names;
  }

  @Override
  @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
    switch (method.getName()) {
      case "close" -> {
        close();
        return null;
      }
      case "commit", "rollback", "setAutoCommit" -> discardLateStream();
      default -> {}
    }
    Object result = forward(method, arguments);
    if (result instanceof Statement statement) {
      Class<? extends Statement> type = method.getReturnType().asSubclass(Statement.class);
      return new StatementProxy(type, statement, this, sqlIn(arguments)).proxy();
    }
    return result instanceof DatabaseMetaData metaData
        ? new MetaDataProxy(metaData, this).proxy()
        : result;
  }

  private void close() throws SQLException {
    try (target) {
      try {
        Cursor open = stream;
        if (open != null) {
          open.finish();
        }
      } finally {
        watches.forEach(this::release);
      }
    }
  }

  /** Not asked before there is a statement, since it would make a lazy connection connect. */
  Driver driver() throws SQLException {
    if (driver == null) {
      driver = Driver.of(target);
    }
    return driver;
  }

  /** Reads the SQL that a call was given, if any. */
  @Nullable SqlText sqlIn(Object[] arguments) throws SQLException {
    return arguments.length > 0 && arguments[0] instanceof String sql
        ? SqlText.read(sql, driver().speaksMysql())
        : null;
  }

  /** Opens the scope of one execution. Returns null outside a budget. */
  @Nullable SqlScope openQueryScope(@Nullable SqlText sql) {
    SqlScope scope = SqlScope.open(BudgetDataSource.QUERY, policy);
    return scope == null || names == null ? scope : scope.nest(names.of(sql));
  }

  Cancellation cancellation(Statement statement, Effect effect) throws SQLException {
    return Cancellation.of(driver(), target, statement, effect);
  }

  Cursor cursor(Statement statement, ResultSet rows, Effect effect, @Nullable Watch cancelledBy)
      throws SQLException {
    Cursor cursor = new Cursor(this, statement, rows, effect, cancelledBy);
    if (cursor.streams()) {
      stream = cursor;
    }
    return cursor;
  }

  /** Clears the way for the end of a transaction. */
  void discardLateStream() throws SQLException {
    Cursor open = stream;
    if (open != null) {
      open.discardIfLate();
    }
  }

  /** Watches {@code scope} until it is {@link #release}d or the connection is closed. */
  Watch watch(SqlScope scope, Cancellation cancellation) {
    Watch watch = Watch.of(scope, cancellation);
    watches.add(watch);
    return watch;
  }

  void release(Watch watch) {
    watch.close();
    watches.remove(watch);
  }
}
