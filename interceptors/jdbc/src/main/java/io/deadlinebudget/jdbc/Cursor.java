package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Context;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the reading of a result that may still be coming from the database, and withholds no row
 * of a statement that has taken effect. Once the budget has ended:
 *
 * <ul>
 *   <li>A query that only reads gets no more rows.
 *   <li>A query that may write is cancelled, and the database decides. Either the statement fails
 *       and is undone, or it had finished and all of its rows arrive.
 *   <li>A write is left alone.
 * </ul>
 *
 * <p>One watch serves all moves made in one Context, so a row costs no timer and no event. It has
 * no cap, because it also spans the reader's own work. Other threads may only {@link #finish}.
 */
final class Cursor {
  private static final int UNKNOWN = -1;

  private final ConnectionProxy connection;
  private final Statement statement;
  private final ResultSet rows;
  private final Effect effect;
  private int batchSize = UNKNOWN;
  private long rowsRead;
  private boolean transactionHasWritten;
  private @Nullable Context watchedFor;

  /** Whether the server sends every row unasked, so that even closing has to read them all. */
  private final boolean streams;

  /** The watch whose cancel may yet fail the statement. */
  private @Nullable Watch cancelledBy;

  /** The watch whose end made us throw rows away. Every later move fails. */
  private @Nullable Watch discardedBy;

  private volatile boolean mayFetch;
  private volatile boolean moving;
  private volatile @Nullable Watch watch;

  Cursor(
      ConnectionProxy connection,
      Statement statement,
      ResultSet rows,
      Effect effect,
      @Nullable Watch cancelledBy)
      throws SQLException {
    this.connection = connection;
    this.statement = statement;
    this.rows = rows;
    this.effect = effect;
    this.cancelledBy = cancelledBy;
    Driver driver = connection.driver();
    this.streams =
        driver == Driver.MYSQL
            ? statement.getFetchSize() == Integer.MIN_VALUE
            : driver == Driver.MARIADB && rows.getFetchSize() > 0;
    // In autocommit the PostgreSQL driver ignores the fetch size, and reads every row at once.
    this.mayFetch = driver != Driver.POSTGRES || !connection.target.getAutoCommit();
  }

  boolean streams() {
    return streams;
  }

  void onFetchSizeChanged() {
    batchSize = UNKNOWN;
  }

  /** Runs a call that moves through the rows. {@code next} says that it is the usual step. */
  @Nullable Object move(boolean next, Work<?> move) throws SQLException {
    if (discardedBy != null) {
      throw discardedBy.scope.failure(null);
    }
    if (!mayFetch) {
      return move.run();
    }
    moving = true;
    try {
      // The first batch came with the statement, so reading it waits for nothing.
      boolean isHere = next && rowsRead++ < batchSize() && watch == null;
      Watch current = isHere ? null : currentWatch();
      Object moved = current == null ? move.run() : watchedMove(current, move);
      if (next && Boolean.FALSE.equals(moved)) {
        stopWatching();
      }
      return moved;
    } catch (SQLException e) {
      throw explain(e);
    } finally {
      moving = false;
    }
  }

  private @Nullable Object watchedMove(Watch current, Work<?> move) throws SQLException {
    if (current.scope.isOver()) {
      if (hasChangedNothing(current)) {
        discardStream(current);
        throw current.scope.failure(null);
      }
      if (streams && !current.hasCancelled()) {
        current.cancelNow();
      }
    }
    return current.runEvenIfLate(move);
  }

  /** PostgreSQL can say whether a function has written: the transaction then has an id. */
  private boolean hasChangedNothing(Watch current) throws SQLException {
    if (effect == Effect.READS) {
      return true;
    }
    if (connection.driver() != Driver.POSTGRES || transactionHasWritten) {
      return false;
    }
    transactionHasWritten = Boolean.TRUE.equals(current.runEvenIfLate(this::hasTransactionId));
    return !transactionHasWritten;
  }

  private boolean hasTransactionId() throws SQLException {
    try (Statement ask = connection.target.createStatement();
        ResultSet id = ask.executeQuery("SELECT txid_current_if_assigned()")) {
      return id.next() && id.getString(1) != null;
    }
  }

  /** Ends a stream that is out of budget, which a commit or rollback would have to wait for. */
  void discardIfLate() throws SQLException {
    Watch current = streams && effect == Effect.READS && !moving ? currentWatch() : null;
    if (current != null && current.scope.isOver()) {
      discardStream(current);
    }
  }

  /**
   * Call this before the driver closes the rows. A query that only reads is cancelled if the rest
   * of its stream outlasts the budget. Any other statement runs on, since its caller takes it for
   * done, and this throws if an earlier cancel has undone it.
   */
  void finish() throws SQLException {
    try {
      if (streams && mayFetch && !moving) {
        if (effect == Effect.READS) {
          // The reader's scope may have run out and been left before the rows are closed.
          Watch last = watch;
          discardStream(last != null && last.scope.isOver() ? last : currentWatch());
        } else if (canceller() != null) {
          skipRows();
        }
      }
    } catch (SQLException e) {
      throw explain(e);
    } finally {
      stopWatching();
    }
  }

  private void discardStream(@Nullable Watch current) throws SQLException {
    if (!streams || current == null) {
      return;
    }
    discardedBy = current.scope.isOver() ? current : null;
    try {
      current.runEvenIfLate(this::skipRows);
    } catch (SQLException e) {
      if (canceller() == null) {
        throw e;
      }
    } finally {
      stopWatching();
    }
  }

  private @Nullable Void skipRows() throws SQLException {
    while (!rows.isClosed() && rows.next()) {
      rowsRead++;
    }
    return null;
  }

  /** A stream's error comes after the rows that were on their way, and so long after its cancel. */
  private SQLException explain(SQLException thrown) {
    Watch canceller = canceller();
    return canceller == null || SqlScope.isFailure(thrown)
        ? thrown
        : canceller.scope.failure(thrown);
  }

  private @Nullable Watch canceller() {
    Watch current = watch;
    return current != null && current.hasCancelled() ? current : cancelledBy;
  }

  private int batchSize() throws SQLException {
    if (batchSize == UNKNOWN) {
      batchSize = Math.max(0, rows.getFetchSize());
    }
    return batchSize;
  }

  private @Nullable Watch currentWatch() throws SQLException {
    if (!mayFetch || effect.compareTo(Effect.WRITES) >= 0 || (!streams && batchSize() == 0)) {
      return null;
    }
    Context context = Context.current();
    if (!context.equals(watchedFor)) {
      releaseWatch();
      watchedFor = context;
      Cancellation cancellation = connection.cancellation(statement, effect);
      SqlScope scope = SqlScope.open(BudgetDataSource.FETCH, HopPolicy.defaults());
      watch = scope == null ? null : connection.watch(scope, cancellation);
    }
    return watch;
  }

  private void stopWatching() {
    mayFetch = false;
    releaseWatch();
  }

  private void releaseWatch() {
    Watch current = watch;
    if (current != null) {
      cancelledBy = canceller();
      watch = null;
      connection.release(current);
    }
  }
}
