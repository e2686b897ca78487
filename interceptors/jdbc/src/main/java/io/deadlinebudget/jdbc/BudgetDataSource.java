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
import org.jspecify.annotations.Nullable;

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
 * <p>Commits and rollbacks are never refused or cut, and no row of a write is withheld. Within a
 * service that only observes, nothing is cut, nor where there is no deadline and no default
 * timeout. Thread-safe; use each connection on one thread at a time.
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
  private final PoolWait poolWait;
  private final @Nullable StatementNames names;

  private BudgetDataSource(Builder builder) {
    this.pool = builder.pool;
    this.policy = builder.policy;
    this.poolWait = new PoolWait(pool, policy, builder.borrowInBackground);
    this.names = builder.maxNames == 0 ? null : new StatementNames(builder.maxNames);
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
    return builder(pool).policy(policy).build();
  }

  /** Starts to wrap a pool, with more settings than {@link #wrap} takes. */
  public static Builder builder(DataSource pool) {
    return new Builder(pool);
  }

  /** The settings of one wrapper. Not thread-safe. */
  public static final class Builder {
    private final DataSource pool;
    private HopPolicy policy = HopPolicy.defaults();
    private @Nullable Boolean borrowInBackground;
    private int maxNames;

    private Builder(DataSource pool) {
      this.pool = Objects.requireNonNull(pool, "pool");
    }

    /**
     * Sets the limits, as {@link BudgetDataSource#wrap(DataSource, HopPolicy)} does.
     *
     * @throws IllegalArgumentException if the policy sets {@code interrupt}
     */
    public Builder policy(HopPolicy policy) {
      if (Objects.requireNonNull(policy, "policy").interrupt().isPresent()) {
        throw new IllegalArgumentException(
            "a statement is cancelled and never interrupted, so its policy cannot set interrupt");
      }
      this.policy = policy;
      return this;
    }

    /**
     * Says whether a background thread may call the pool's {@code getConnection}, so that the wait
     * ends with the budget even if the pool ignores interrupts. By default that holds for the
     * common pools and the drivers' own data sources. Never turn it on for a data source that reads
     * thread-locals, such as the current tenant or transaction.
     */
    public Builder borrowInBackground(boolean inBackground) {
      this.borrowInBackground = inBackground;
      return this;
    }

    /**
     * Runs each statement in a scope of its own inside {@link #QUERY}, named by its verb and first
     * table, as in {@code jdbc/select:orders}. Metrics then have series for that name too, and
     * verdicts carry it. Statements beyond the first {@code maxNames} names are {@code jdbc/other}.
     */
    public Builder nameStatements(int maxNames) {
      if (maxNames < 1) {
        throw new IllegalArgumentException("maxNames must be at least 1, but was " + maxNames);
      }
      this.maxNames = maxNames;
      return this;
    }

    /** Returns the wrapper. Closing the pool is still up to its owner. */
    public DataSource build() {
      return new BudgetDataSource(this);
    }
  }

  /** Returns the data source that this one wraps. */
  public DataSource pool() {
    return pool;
  }

  @Override
  public Connection getConnection() throws SQLException {
    return borrow(DataSource::getConnection);
  }

  @Override
  public Connection getConnection(String username, String password) throws SQLException {
    return borrow(source -> source.getConnection(username, password));
  }

  private Connection borrow(PoolWait.Borrowing borrowing) throws SQLException {
    return new ConnectionProxy(poolWait.borrow(borrowing), policy, names).proxy();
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
