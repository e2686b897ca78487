package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A borrowed connection. Its own methods, commit and rollback among them, go straight through.
 * Closing it, from any thread, ends its watches before the next borrower can have it.
 */
final class ConnectionProxy extends JdbcProxy<Connection> {
  final HopPolicy policy;
  private final Set<Watch> watches = ConcurrentHashMap.newKeySet();
  private @Nullable Driver driver;

  ConnectionProxy(Connection target, HopPolicy policy) {
    super(Connection.class, target);
    this.policy = policy;
  }

  @Override
  @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
    if (method.getName().equals("close")) {
      watches.forEach(this::release);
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

  /** Opens a watch that cancels {@code statement}. Returns null outside a budget. */
  @Nullable Watch watch(String name, Statement statement, HopPolicy limits) throws SQLException {
    Watch watch = Watch.open(name, limits, new Cancellation(target, statement));
    if (watch != null) {
      watches.add(watch);
    }
    return watch;
  }

  void release(Watch watch) {
    watch.close();
    watches.remove(watch);
  }
}
