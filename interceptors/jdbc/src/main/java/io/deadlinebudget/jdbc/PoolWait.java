package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the wait for a connection, for which JDBC has no timeout. Thread-safe.
 *
 * <p>Only {@link Borrowers} can free a caller from a pool that ignores interrupts. But a data
 * source may read thread-locals to choose a tenant's database or to join a transaction, and a wrong
 * connection is worse than a late one. So a data source that is not known to be safe borrows on the
 * caller's thread, which is interrupted.
 */
final class PoolWait {
  /** One of the two {@code getConnection} methods. */
  interface Borrowing {
    Connection from(DataSource pool) throws SQLException;
  }

  private final DataSource source;
  private final HopPolicy policy;
  private final @Nullable Boolean inBackground;
  private final Borrowers ownBorrowers = new Borrowers();
  private final AtomicBoolean spareNextBorrower = new AtomicBoolean();
  private volatile boolean hasConnected;

  /** {@code inBackground} is the user's choice, or null to go by what is known of the pool. */
  PoolWait(DataSource source, HopPolicy policy, @Nullable Boolean inBackground) {
    this.source = source;
    this.policy = policy;
    this.inBackground = inBackground;
  }

  Connection borrow(Borrowing borrowing) throws SQLException {
    SqlScope scope = SqlScope.open(BudgetDataSource.POOL_WAIT, policy);
    Throwable failure = null;
    try {
      Connection connection =
          scope != null && scope.isEnforced() ? bounded(borrowing, scope) : borrowing.from(source);
      hasConnected = true;
      return Objects.requireNonNull(connection, "connection");
    } catch (SQLException | RuntimeException e) {
      failure = e;
      throw e;
    } finally {
      if (scope != null) {
        scope.close(failure);
      }
    }
  }

  private @Nullable Connection bounded(Borrowing borrowing, SqlScope scope) throws SQLException {
    if (scope.isOver()) {
      throw scope.failure(null);
    }
    DataSource pool = Pools.behind(source);
    Work<Connection> work = () -> borrowing.from(pool);
    // A thread that is already interrupted could not wait for another, yet a pool may serve it.
    if (Pools.onlyQueues(pool) || Thread.currentThread().isInterrupted()) {
      return interruptibly(work, scope);
    }
    boolean known = Pools.isSameOnAnyThread(pool);
    if (inBackground == null ? known : inBackground) {
      return (known ? Borrowers.of(pool) : ownBorrowers).borrow(work, scope);
    }
    return hasConnected ? interruptibly(work, scope) : firstConnection(work, scope);
  }

  /**
   * A lazy pool starts on its first borrower's thread. If that takes longer than any budget, an
   * interrupt each time would keep it from ever starting, so after one the next borrower is spared.
   */
  private @Nullable Connection firstConnection(Work<Connection> work, SqlScope scope)
      throws SQLException {
    if (spareNextBorrower.compareAndSet(true, false)) {
      return work.run();
    }
    try {
      return interruptibly(work, scope);
    } catch (SQLException e) {
      if (SqlScope.isFailure(e)) {
        spareNextBorrower.set(true);
      }
      throw e;
    }
  }

  private static @Nullable Connection interruptibly(Work<Connection> work, SqlScope scope)
      throws SQLException {
    Interruption interruption = new Interruption();
    scope.onEnd(interruption::stop);
    try {
      return work.run();
    } catch (SQLException e) {
      throw interruption.wasSent() ? scope.failure(e) : e;
    } catch (RuntimeException e) {
      // Some pools and drivers answer an interrupt with an unchecked exception.
      if (interruption.wasSent()) {
        throw scope.failure(new SQLException(e));
      }
      throw e;
    } finally {
      interruption.cleanUp();
    }
  }
}
