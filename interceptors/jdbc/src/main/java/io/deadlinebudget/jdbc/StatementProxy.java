package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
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
  private boolean batchEndsTransaction;

  /** What the last execution may have done. */
  private Effect effect = Effect.WRITES;

  /** The watch of the last execution, if it sent a cancel. */
  private @Nullable Watch cancelledBy;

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
      case "close" -> {
        return finishAndForward(cursor(), method, arguments);
      }
      case "addBatch" ->
          batchEndsTransaction |= effectOf(sqlOf(arguments)) == Effect.ENDS_TRANSACTION;
      case "clearBatch" -> batchEndsTransaction = false;
      case "getMoreResults" -> {
        if (arguments.length == 0 || !arguments[0].equals(Statement.KEEP_CURRENT_RESULT)) {
          finishRows();
        }
        rows = null;
      }
      default -> {}
    }
    Object result =
        name.startsWith("execute") ? execute(method, arguments) : forward(method, arguments);
    if (name.equals("getConnection")) {
      return connection.proxy();
    }
    if (!(result instanceof ResultSet set) || method.getReturnType() != ResultSet.class) {
      return result;
    }
    // Generated keys are never watched: the write that they belong to has been made.
    return (name.equals("getGeneratedKeys") ? new ResultSetProxy(set, this, null) : wrap(set))
        .proxy();
  }

  /**
   * Reads a PostgreSQL cursor that a function has returned. The function may have written, so this
   * is never refused. It is cancelled only in a transaction, which the cancel undoes.
   */
  @Nullable Object fetchRefCursor(Work<?> fetch) throws SQLException {
    Cancellation cancellation = connection.cancellation(target, Effect.MAY_WRITE);
    SqlScope scope =
        connection.target.getAutoCommit()
            ? null
            : SqlScope.open(BudgetDataSource.FETCH, HopPolicy.defaults());
    if (scope == null) {
      return fetch.run();
    }
    Watch watch = connection.watch(scope, cancellation);
    try {
      return watch.runEvenIfLate(fetch);
    } finally {
      connection.release(watch);
    }
  }

  private @Nullable Object execute(Method method, Object[] arguments) throws SQLException {
    finishRows();
    rows = null;
    cancelledBy = null;
    SqlText sql = sqlOf(arguments);
    effect = effectOf(sql);
    boolean batch = method.getName().endsWith("Batch");
    if (batch ? batchEndsTransaction : effect == Effect.ENDS_TRANSACTION) {
      batchEndsTransaction &= !batch;
      connection.discardLateStream();
      return forward(method, arguments);
    }
    try {
      return watched(sql, () -> forward(method, arguments));
    } catch (SQLException e) {
      if (batch) {
        discardBatch(e);
      }
      throw e;
    }
  }

  private @Nullable Object watched(@Nullable SqlText sql, Work<?> execution) throws SQLException {
    Cancellation cancellation = connection.cancellation(target, effect);
    SqlScope scope = connection.openQueryScope(sql);
    if (scope == null) {
      return execution.run();
    }
    Watch watch = connection.watch(scope, cancellation);
    try {
      return watch.run(
          () -> {
            Object result = execution.run();
            if (watch.hasCancelled()) {
              cancelledBy = watch;
              rejectCutShort(sql, result);
            }
            return result;
          });
    } finally {
      connection.release(watch);
    }
  }

  /**
   * MySQL can answer a cancelled statement with a row instead of an error: {@code GET_LOCK} gives
   * NULL, and {@code SLEEP} and {@code BENCHMARK} return early. A lock that was won is reported.
   */
  private void rejectCutShort(@Nullable SqlText sql, @Nullable Object result) throws SQLException {
    if (sql == null || !connection.driver().speaksMysql()) {
      return;
    }
    ResultSet set =
        result instanceof ResultSet given
            ? given
            : Boolean.TRUE.equals(result) ? target.getResultSet() : null;
    if (set != null
        && (effect == Effect.READS || (sql.waitsForLock() && wrap(set).firstRowHasNull()))) {
      set.close();
      throw new SQLException("The statement was cancelled before its result was complete");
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

  /** Returns null for a plain statement's batch, which has many texts. */
  private @Nullable SqlText sqlOf(Object[] arguments) throws SQLException {
    return arguments.length == 0 ? prepared : connection.sqlIn(arguments);
  }

  private static Effect effectOf(@Nullable SqlText sql) {
    return sql == null ? Effect.WRITES : sql.effect();
  }

  /** A pool may wrap the same rows anew each time that it is asked, so the first are kept. */
  private ResultSetProxy wrap(ResultSet set) throws SQLException {
    ResultSetProxy current = rows;
    if (current == null) {
      current = new ResultSetProxy(set, this, connection.cursor(target, set, effect, cancelledBy));
      rows = current;
    }
    return current;
  }

  private @Nullable Cursor cursor() {
    ResultSetProxy current = rows;
    return current == null ? null : current.cursor;
  }

  private void finishRows() throws SQLException {
    Cursor cursor = cursor();
    if (cursor != null) {
      cursor.finish();
    }
  }
}
