package io.deadlinebudget.jdbc;

import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * A statement whose executions are watched, each under the budget that is current at the time. Its
 * query timeout is never touched. Other threads may only cancel or close it.
 */
final class StatementProxy extends JdbcProxy<Statement> {
  final ConnectionProxy connection;
  private final @Nullable SqlText prepared;
  private boolean rowsMayBeCut;
  private boolean batchEndsTransaction;
  private volatile @Nullable ResultSetProxy rows;

  StatementProxy(
      Class<? extends Statement> type,
      Statement target,
      ConnectionProxy connection,
      @Nullable SqlText prepared) {
    super(type, target);
    this.connection = connection;
    this.prepared = prepared;
  }

  @Override
  @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
    String name = method.getName();
    switch (name) {
      case "addBatch" -> batchEndsTransaction |= effectOf(arguments) == Effect.ENDS_TRANSACTION;
      case "clearBatch" -> batchEndsTransaction = false;
      case "close", "getMoreResults" -> stopFetching();
      default -> {}
    }
    Object result =
        name.startsWith("execute") ? execute(method, arguments) : forward(method, arguments);
    if (name.equals("getConnection")) {
      return connection.proxy();
    }
    return result instanceof ResultSet set && method.getReturnType() == ResultSet.class
        ? wrap(set, !name.equals("getGeneratedKeys"))
        : result;
  }

  private @Nullable Object execute(Method method, Object[] arguments) throws SQLException {
    stopFetching();
    boolean batch = method.getName().endsWith("Batch");
    Effect effect = effectOf(arguments);
    // In autocommit the PostgreSQL driver ignores the fetch size, and reads every row at once.
    rowsMayBeCut =
        effect == Effect.READS
            && !(connection.driver() == Driver.POSTGRES && connection.target.getAutoCommit());
    if (batch ? batchEndsTransaction : effect == Effect.ENDS_TRANSACTION) {
      batchEndsTransaction &= !batch;
      return forward(method, arguments);
    }
    try {
      return watched(method, arguments);
    } catch (SQLException e) {
      if (batch) {
        discardBatch(e);
      }
      throw e;
    }
  }

  private @Nullable Object watched(Method method, Object[] arguments) throws SQLException {
    Watch watch = connection.watch(BudgetDataSource.QUERY, target, connection.policy);
    if (watch == null) {
      return forward(method, arguments);
    }
    try {
      return watch.run(() -> forward(method, arguments));
    } finally {
      connection.release(watch);
    }
  }

  /** Executing a batch empties it, so a refused one must not run with the next. */
  private void discardBatch(SQLException failure) {
    try {
      target.clearBatch();
    } catch (SQLException e) {
      failure.addSuppressed(e);
    }
  }

  private Effect effectOf(Object[] arguments) throws SQLException {
    SqlText text = arguments.length == 0 ? prepared : connection.sqlIn(arguments);
    return text == null ? Effect.WRITES : text.effect();
  }

  /** Generated keys are never watched: the write that they belong to has been made. */
  @SuppressWarnings("ReferenceEquality")
  private ResultSet wrap(ResultSet set, boolean watched) {
    if (!watched) {
      return new ResultSetProxy(set, this, false).proxy();
    }
    ResultSetProxy current = rows;
    if (current == null || current.target != set) {
      stopFetching();
      current = new ResultSetProxy(set, this, rowsMayBeCut);
      rows = current;
    }
    return current.proxy();
  }

  private void stopFetching() {
    ResultSetProxy current = rows;
    if (current != null) {
      current.stopFetching();
    }
  }
}
