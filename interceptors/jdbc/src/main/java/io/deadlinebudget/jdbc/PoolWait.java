package io.deadlinebudget.jdbc;

import io.deadlinebudget.policy.HopPolicy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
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
  private final Semaphore spared = new Semaphore(1);
  private volatile boolean startWasCut;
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
   * interrupt each time would keep it from ever starting. So once an interrupt has hit a driver
   * that was connecting, one borrower at a time is spared until there has been a connection.
   */
  private @Nullable Connection firstConnection(Work<Connection> work, SqlScope scope)
      throws SQLException {
    if (startWasCut && spared.tryAcquire()) {
      try {
        return work.run();
      } finally {
        spared.release();
      }
    }
    try {
      return interruptibly(work, scope);
    } catch (SQLException e) {
      if (SqlScope.isFailure(e) && wasConnecting(e.getNextException())) {
        startWasCut = true;
      }
      throw e;
    }
  }

  /** Looks for {@link java.sql.Driver#connect} in the stack trace of an error or of its cause. */
  private static boolean wasConnecting(@Nullable Throwable error) {
    return error != null
        && Stream.of(error, error.getCause())
            .filter(Objects::nonNull)
            .flatMap(thrown -> Arrays.stream(thrown.getStackTrace()))
            .anyMatch(frame -> frame.getMethodName().equals("connect"));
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
