package io.deadlinebudget.jdbc;

import io.deadlinebudget.Budget;
import io.deadlinebudget.policy.HopPolicy;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLNonTransientException;
import java.sql.SQLTimeoutException;
import java.util.Objects;
import java.util.logging.Logger;
import javax.sql.DataSource;

/**
 * Bounds the pool wait and every statement by the current {@link Budget}.
 *
 * <pre>{@code
 * DataSource database = BudgetDataSource.wrap(pool);
 * }</pre>
 *
 * <p>Work that runs out of time throws {@link SQLTimeoutException}, and work whose caller has left
 * throws {@link SQLNonTransientException}. The cause is the gRPC status, so a handler that lets a
 * timeout escape, however wrapped, answers DEADLINE_EXCEEDED. Its verdict names {@link #POOL_WAIT},
 * {@link #QUERY} or {@link #FETCH}.
 *
 * <p>Commits and rollbacks are never refused or cut. Within a service that only observes, nothing
 * is, nor where there is no deadline and no default timeout. Thread-safe; use each connection on
 * one thread at a time.
 */
public final class BudgetDataSource implements DataSource {
  /** The scope name, in verdicts and metrics, of the wait for a connection. */
  public static final String POOL_WAIT = "jdbc/pool-wait";

  /** The scope name, in verdicts and metrics, of a statement. */
  public static final String QUERY = "jdbc/query";

  /** The scope name, in verdicts and metrics, of reading rows beyond the first fetch size. */
  public static final String FETCH = "jdbc/fetch";

  private final DataSource pool;
  private final HopPolicy policy;

  private BudgetDataSource(DataSource pool, HopPolicy policy) {
    this.pool = Objects.requireNonNull(pool, "pool");
    this.policy = Objects.requireNonNull(policy, "policy");
  }

  /** Wraps a pool, with no cap and no minimum. Closing the pool is still up to its owner. */
  public static DataSource wrap(DataSource pool) {
    return wrap(pool, HopPolicy.defaults());
  }

  /**
   * Wraps a pool. The policy's cap and minimum hold for each pool wait and each statement within a
   * budget. If the policy sets a default timeout, work outside any budget gets that too, whatever
   * the mode: such work belongs to no service.
   */
  public static DataSource wrap(DataSource pool, HopPolicy policy) {
    return new BudgetDataSource(pool, policy);
  }

  @Override
  public Connection getConnection() throws SQLException {
    return borrow(pool::getConnection);
  }

  @Override
  public Connection getConnection(String username, String password) throws SQLException {
    return borrow(() -> pool.getConnection(username, password));
  }

  /** JDBC has no timeout for one wait, but pools give up when the thread is interrupted. */
  private Connection borrow(Watch.Work<Connection> wait) throws SQLException {
    try (Watch watch = Watch.open(POOL_WAIT, policy, new Interruption())) {
      Connection borrowed = watch == null ? wait.run() : watch.run(wait);
      return new ConnectionProxy(Objects.requireNonNull(borrowed, "connection"), policy).proxy();
    }
  }

  @Override
  public PrintWriter getLogWriter() throws SQLException {
    return pool.getLogWriter();
  }

  @Override
  public void setLogWriter(PrintWriter out) throws SQLException {
    pool.setLogWriter(out);
  }

  @Override
  public int getLoginTimeout() throws SQLException {
    return pool.getLoginTimeout();
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    pool.setLoginTimeout(seconds);
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    return pool.getParentLogger();
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (type.isInstance(this)) {
      return type.cast(this);
    }
    return type.isInstance(pool) ? type.cast(pool) : pool.unwrap(type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this) || type.isInstance(pool) || pool.isWrapperFor(type);
  }

  @Override
  public String toString() {
    return "BudgetDataSource[" + pool + "]";
  }
}
