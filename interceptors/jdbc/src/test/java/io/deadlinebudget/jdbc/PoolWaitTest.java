package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import io.deadlinebudget.policy.Mode;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.TransactionStatus;

/** Which thread borrows, and what becomes of a borrow that its caller has left. */
class PoolWaitTest {
  @RegisterExtension final Requests requests = new Requests();
  private final ThreadLocal<String> tenant = new ThreadLocal<>();
  private final StubbornPool stubborn = new StubbornPool();
  private final DataSource database =
      BudgetDataSource.builder(stubborn).borrowInBackground(true).build();

  /** Ignores interrupts, and answers one borrower for each permit. */
  private static final class StubbornPool extends AbstractDataSource {
    final Semaphore answers = new Semaphore(0);
    final List<Thread> borrowers = new CopyOnWriteArrayList<>();
    final List<Connection> lent = new CopyOnWriteArrayList<>();
    volatile SQLException failure;

    @Override
    public Connection getConnection() throws SQLException {
      borrowers.add(Thread.currentThread());
      answers.acquireUninterruptibly();
      if (failure != null) {
        throw failure;
      }
      Connection connection = DriverManager.getConnection("jdbc:h2:mem:stubborn");
      lent.add(connection);
      return connection;
    }

    @Override
    public Connection getConnection(String user, String password) throws SQLException {
      return getConnection();
    }
  }

  @Test
  void aStuckPoolHoldsABoundedNumberOfThreadsAndGetsEveryLateConnectionBack() throws Exception {
    List<Future<?>> waits = startMoreBorrowersThanThreads();

    requests.advance(200);

    for (Future<?> wait : waits) {
      Requests.assertTimedOut(Requests.failureOf(wait), BudgetDataSource.POOL_WAIT);
    }
    assertThat(stubborn.borrowers).noneMatch(Thread::isInterrupted);
    stubborn.answers.release(waits.size());
    Requests.until(() -> stubborn.lent.size() == Borrowers.MAX_THREADS);
    for (Connection late : stubborn.lent) {
      Requests.until(late::isClosed);
    }
    assertThat(requests.within(200, () -> Sql.number(database, "SELECT 1"))).isEqualTo(1);
    assertThat(stubborn.borrowers).hasSize(Borrowers.MAX_THREADS + 1);
  }

  @Test
  void borrowersBeyondTheThreadsWaitTheirTurnAndAreServed() throws Exception {
    List<Future<?>> waits = startMoreBorrowersThanThreads();

    stubborn.answers.release(waits.size());

    assertThat(waits).allMatch(Requests::succeeds);
  }

  @Test
  void thePoolsOwnErrorReachesItsCallerOrElseTheNextTimeout() throws Exception {
    stubborn.failure = new SQLException("wrong password");
    stubborn.answers.release();
    assertThat(catchThrowable(() -> requests.within(200, database::getConnection)))
        .isSameAs(stubborn.failure);

    Requests.until(
        () -> {
          int before = stubborn.borrowers.size();
          Future<?> wait = requests.start(200, database::getConnection);
          Requests.until(() -> stubborn.borrowers.size() > before);
          requests.advance(200);
          Throwable timeout = Requests.failureOf(wait);
          stubborn.answers.release();
          return List.of(timeout.getSuppressed()).contains(stubborn.failure);
        });
  }

  @Test
  void anInterruptEndsTheWaitForABackgroundThreadAndIsKept() throws Exception {
    Thread caller = Thread.currentThread();
    Future<?> interrupter =
        requests.threads.submit(
            () -> {
              Requests.until(() -> !stubborn.borrowers.isEmpty());
              caller.interrupt();
              return true;
            });

    Throwable thrown = catchThrowable(() -> requests.within(200, database::getConnection));

    assertThat(Thread.interrupted()).isTrue();
    assertThat(thrown).hasCauseInstanceOf(InterruptedException.class);
    interrupter.get();
    stubborn.answers.release();
    Requests.until(() -> !stubborn.lent.isEmpty() && stubborn.lent.get(0).isClosed());
  }

  @Test
  void aBorrowThatCannotBeCutStaysOnItsCallersThread() throws Exception {
    stubborn.answers.release(3);

    Sql.run(database, "SELECT 1");
    Thread.currentThread().interrupt();
    Connection whileInterrupted = requests.within(200, database::getConnection);
    assertThat(Thread.interrupted()).isTrue();
    whileInterrupted.close();
    requests.budgets.setMode(Mode.OBSERVE);
    requests.within(200, () -> Sql.run(database, "SELECT 1"));

    assertThat(stubborn.borrowers).hasSize(3).containsOnly(Thread.currentThread());
  }

  @Test
  void aLazyPoolBehindAnUnknownWrapperIsStartedByItsSecondBorrower() throws Exception {
    Semaphore connects = new Semaphore(0);
    try (HikariDataSource pool = new HikariDataSource()) {
      pool.setDataSource(
          new DriverManagerDataSource("jdbc:h2:mem:lazy") {
            @Override
            public Connection getConnection() throws SQLException {
              return connect();
            }

            private Connection connect() throws SQLException {
              try {
                connects.acquire();
              } catch (InterruptedException e) {
                throw new SQLException("as a socket does on a virtual thread", e);
              }
              return super.getConnection();
            }
          });
      pool.setMaximumPoolSize(1);
      DataSource lazy = BudgetDataSource.wrap(new DelegatingDataSource(pool));
      Future<?> first = requests.start(200, lazy::getConnection);
      Requests.until(connects::hasQueuedThreads);
      requests.advance(200);
      Requests.assertTimedOut(Requests.failureOf(first), BudgetDataSource.POOL_WAIT);
      Future<Connection> second = requests.start(200, lazy::getConnection);
      Requests.until(connects::hasQueuedThreads);

      requests.advance(200);
      connects.release();

      second.get().close();
      assertThat(pool.isRunning()).isTrue();
    }
  }

  @Test
  void aRunningPoolBehindAnUnknownWrapperSparesNoBorrower() throws Exception {
    try (HikariDataSource pool = h2Pool("exhausted");
        Connection taken = pool.getConnection()) {
      DataSource exhausted = BudgetDataSource.wrap(new DelegatingDataSource(pool));
      for (int borrower = 0; borrower < 2; borrower++) {
        Future<?> wait = requests.start(200, exhausted::getConnection);
        Requests.until(() -> pool.getHikariPoolMXBean().getThreadsAwaitingConnection() == 1);

        requests.advance(200);

        Requests.assertTimedOut(Requests.failureOf(wait), BudgetDataSource.POOL_WAIT);
      }
    }
  }

  @Test
  void aRouterAndAPoolsSubclassSeeTheirCallersThreadLocals() throws Exception {
    try (HikariDataSource north = h2Pool("north");
        HikariDataSource south = h2Pool("south");
        HikariDataSource subclass =
            new HikariDataSource() {
              @Override
              public Connection getConnection() throws SQLException {
                return ("south".equals(tenant.get()) ? south : north).getConnection();
              }
            }) {
      AbstractRoutingDataSource router =
          new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
              return tenant.get();
            }
          };
      router.setTargetDataSources(Map.of("south", south));
      router.setDefaultTargetDataSource(north);
      router.afterPropertiesSet();
      tenant.set("south");

      for (DataSource source : List.of(router, subclass)) {
        try (Connection routed =
            requests.within(200, BudgetDataSource.wrap(source)::getConnection)) {
          assertThat(routed.getCatalog()).isEqualTo("SOUTH");
        }
      }
    }
  }

  @Test
  void aTransactionAwareDataSourceJoinsItsCallersTransaction() throws Exception {
    try (HikariDataSource pool = h2Pool("joined")) {
      DataSource joining = BudgetDataSource.wrap(new TransactionAwareDataSourceProxy(pool));
      Sql.run(pool, "CREATE TABLE orders (id INT)");
      DataSourceTransactionManager transactions = new DataSourceTransactionManager(pool);

      TransactionStatus transaction = transactions.getTransaction(null);
      requests.within(200, () -> Sql.run(joining, "INSERT INTO orders VALUES (1)"));
      transactions.rollback(transaction);

      assertThat(Sql.number(pool, "SELECT COUNT(*) FROM orders")).isZero();
    }
  }

  private static HikariDataSource h2Pool(String name) {
    return Sql.poolOfOne("jdbc:h2:mem:" + name);
  }

  private List<Future<?>> startMoreBorrowersThanThreads() throws Exception {
    List<Future<?>> waits = new ArrayList<>();
    List<Thread> callers = new CopyOnWriteArrayList<>();
    while (waits.size() < Borrowers.MAX_THREADS + 20) {
      waits.add(
          requests.start(
              200, () -> callers.add(Thread.currentThread()) && Sql.run(database, "SELECT 1")));
    }
    Requests.until(
        () ->
            stubborn.borrowers.size() >= Borrowers.MAX_THREADS
                && requests.started.size() == 2 * waits.size()
                && callers.stream().allMatch(caller -> caller.getState() == Thread.State.WAITING));
    return waits;
  }
}
