package io.deadlinebudget.jdbc;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import io.deadlinebudget.Budget;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Context;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLSyntaxErrorException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;
import org.h2.jdbc.JdbcConnection;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class H2Test {
  static final String ENDLESS = "SELECT SUM(MOD(X, 7)) FROM SYSTEM_RANGE(1, 100000000000)";

  @RegisterExtension final Requests requests = new Requests();
  private final String url = "jdbc:h2:mem:" + UUID.randomUUID();
  private final HikariDataSource pool = Sql.poolOfOne(url);
  private final DataSource database = BudgetDataSource.wrap(pool);
  private Connection admin;

  @BeforeEach
  void connect() throws SQLException {
    admin = DriverManager.getConnection(url);
    Sql.run(admin, "CREATE TABLE stock AS SELECT X AS id, 1 AS items FROM SYSTEM_RANGE(1, 1000)");
    Sql.run(database, "SELECT 1");
  }

  @AfterEach
  void disconnect() throws SQLException {
    pool.close();
    admin.close();
  }

  @Test
  void aRunningQueryIsCancelledToTheMillisecondAndNoTimeoutSticks() throws Exception {
    Future<?> query = requests.start(400, () -> Sql.number(database, ENDLESS));
    awaitSession("EXECUTING_STATEMENT LIKE 'SELECT SUM%'");

    requests.advance(399);
    assertThatThrownBy(() -> query.get(50, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    requests.advance(1);

    Requests.assertTimedOut(Requests.failureOf(query), BudgetDataSource.QUERY);
    try (Connection next = database.getConnection();
        Statement statement = next.createStatement()) {
      assertThat(statement.getQueryTimeout()).isZero();
      assertThat(Sql.number(next, "SELECT SUM(items) FROM stock")).isEqualTo(1000);
    }
  }

  @Test
  void theWrappersCapHoldsForWorkThatWasHandedTheBudget() throws Exception {
    DataSource capped =
        BudgetDataSource.wrap(pool, HopPolicy.defaults().withCap(Duration.ofMillis(100)));
    Future<?> query =
        requests.start(
            60_000, () -> Budget.current().handOff().call(() -> Sql.number(capped, ENDLESS)));
    awaitSession("EXECUTING_STATEMENT LIKE 'SELECT SUM%'");

    requests.advance(100);

    Requests.assertTimedOut(Requests.failureOf(query), BudgetDataSource.QUERY);
  }

  @Test
  void aRunningQueryIsCancelledWhenTheCallerLeaves() throws Exception {
    Future<?> query = requests.start(60_000, () -> Sql.number(database, ENDLESS));
    awaitSession("EXECUTING_STATEMENT LIKE 'SELECT SUM%'");

    requests.leave();

    Requests.assertCancelled(Requests.failureOf(query));
    assertThat(Sql.number(database, "SELECT 1")).isEqualTo(1);
  }

  @Test
  void aLockWaitLastsUntilTheLockTimeoutAndItsCancelMissesTheNextBorrower() throws Exception {
    String update = "UPDATE stock SET items = items + 1";
    Sql.run(database, "SET LOCK_TIMEOUT 1500");
    admin.setAutoCommit(false);
    Sql.run(admin, "UPDATE stock SET items = 1 WHERE id = 1");
    Future<?> blocked = requests.start(200, () -> Sql.run(database, update));
    awaitSession("BLOCKER_ID IS NOT NULL");

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(blocked), BudgetDataSource.QUERY);
    admin.commit();
    Sql.run(database, update);
    assertThat(Sql.number(database, "SELECT SUM(items) FROM stock")).isEqualTo(2000);
  }

  @Test
  void aCancelThatAStatementOutlivesMissesTheNextRunOfThatStatement() throws Exception {
    Sql.run(admin, "CREATE ALIAS GATE FOR '" + Gate.class.getName() + ".pass'");
    String sql = "SELECT COUNT(*) FROM SYSTEM_RANGE(1, ?) WHERE GATE(X)";
    Future<Long> outlives = requests.start(200, () -> count(sql, 1));
    Gate.REACHED.await();

    requests.advance(200);

    assertThatThrownBy(() -> outlives.get(100, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    Gate.OPEN.countDown();
    assertThat(outlives.get()).isEqualTo(1);
    assertThat(count(sql, 1000)).isEqualTo(1000);
  }

  /** A Java function for H2, which cannot cancel one. */
  public static final class Gate {
    static final CountDownLatch REACHED = new CountDownLatch(1);
    static final CountDownLatch OPEN = new CountDownLatch(1);

    private Gate() {}

    public static boolean pass(long row) throws InterruptedException {
      REACHED.countDown();
      return OPEN.await(30, SECONDS) && row > 0;
    }
  }

  @Test
  void aPoolWaitEndsWithTheBudgetAndLeavesNoInterruptOrConnectionBehind() throws Exception {
    AtomicBoolean interrupted = new AtomicBoolean(true);
    try (Connection taken = database.getConnection()) {
      Future<?> wait =
          requests.start(
              20,
              () -> {
                try {
                  return database.getConnection();
                } finally {
                  interrupted.set(Thread.currentThread().isInterrupted());
                }
              });
      Requests.until(() -> pool.getHikariPoolMXBean().getThreadsAwaitingConnection() == 1);

      requests.advance(20);

      Requests.assertTimedOut(Requests.failureOf(wait), BudgetDataSource.POOL_WAIT);
    }
    assertThat(interrupted).isFalse();
    assertThat(pool.getHikariPoolMXBean().getActiveConnections()).isZero();
    assertThat(requests.time.pendingTimers()).isZero();
  }

  @Test
  void someoneElsesInterruptEndsAPoolWaitAndIsKept() throws Exception {
    try (Connection taken = database.getConnection()) {
      Thread.currentThread().interrupt();
      Throwable thrown = catchThrowable(() -> requests.within(200, database::getConnection));

      assertThat(Thread.interrupted()).isTrue();
      assertThat(thrown).hasCauseInstanceOf(InterruptedException.class);
    }
  }

  @Test
  void nothingStartsBelowTheMinimum() throws Exception {
    DataSource picky = BudgetDataSource.wrap(pool, HopPolicy.defaults().withMinimum(ofMillis(40)));

    Throwable noWait = catchThrowable(() -> requests.within(39, picky::getConnection));
    Throwable noWrite;
    try (Connection connection = picky.getConnection()) {
      noWrite =
          catchThrowable(() -> requests.within(39, () -> Sql.run(connection, "DELETE stock")));
    }

    assertThat(Requests.assertTimedOut(noWait, BudgetDataSource.POOL_WAIT).limit())
        .isEqualTo(Limit.MINIMUM);
    assertThat(Requests.assertTimedOut(noWrite, BudgetDataSource.QUERY).needed())
        .contains(ofMillis(40));
    assertThat(requests.within(40, () -> Sql.number(picky, "SELECT COUNT(*) FROM stock")))
        .isEqualTo(1000);
  }

  @Test
  void aTransactionCanBeRolledBackAndCommittedAfterTheBudgetHasEnded() throws Exception {
    requests.within(
        200,
        () -> {
          try (Connection connection = database.getConnection()) {
            connection.setAutoCommit(false);
            Sql.run(connection, "DELETE FROM stock WHERE id = 1");
            Savepoint savepoint = connection.setSavepoint();
            Sql.run(connection, "DELETE FROM stock WHERE id = 2");
            Sql.run(connection, "SAVEPOINT later");
            Sql.run(connection, "DELETE FROM stock");
            requests.advance(200);

            Sql.run(connection, "ROLLBACK TO SAVEPOINT later");
            connection.rollback(savepoint);
            try (PreparedStatement commit = connection.prepareStatement("COMMIT")) {
              commit.execute();
            }
            connection.rollback();
            return true;
          }
        });

    assertThat(Sql.number(admin, "SELECT COUNT(*) FROM stock")).isEqualTo(999);
  }

  @Test
  void aRefusedBatchDoesNotRunWithTheNextOne() throws Exception {
    try (Connection connection = database.getConnection();
        PreparedStatement delete = connection.prepareStatement("DELETE FROM stock WHERE id = ?")) {
      delete.setInt(1, 1);
      delete.addBatch();
      requests.leave();
      Requests.assertCancelled(catchThrowable(() -> requests.caller.call(delete::executeBatch)));

      delete.setInt(1, 2);
      delete.addBatch();

      assertThat(delete.executeLargeBatch()).containsExactly(1);
    }
  }

  @Test
  void rowsThatAreAlreadyHereCanBeReadAfterTheBudgetHasEnded() throws Exception {
    try (Connection connection = database.getConnection();
        Statement statement = connection.createStatement()) {
      boolean read =
          requests.within(
              200,
              () -> {
                ResultSet rows = statement.executeQuery("SELECT * FROM stock");
                requests.advance(200);
                return rows.next();
              });

      assertThat(read).isTrue();
    }
  }

  @Test
  void everyRowOfAWriteCanBeReadAfterTheBudgetHasEnded() throws Exception {
    try (Connection connection = database.getConnection()) {
      String take = "SELECT id FROM OLD TABLE (DELETE FROM stock)";

      assertThat(requests.countRowsLate(connection, take, 10)).isEqualTo(1000);
    }
  }

  @Test
  void outsideABudgetNeitherCapNorMinimumApplies() throws Exception {
    HopPolicy tiny = HopPolicy.defaults().withCap(ofNanos(1)).withMinimum(ofNanos(1));
    DataSource capped = BudgetDataSource.wrap(pool, tiny);
    Context withValues = Context.ROOT.withValue(Context.key("user"), "ada");

    assertThat(Sql.number(capped, "SELECT 1")).isEqualTo(1);
    assertThat(withValues.call(() -> Sql.number(capped, "SELECT 1"))).isEqualTo(1);
  }

  @Test
  void everyWayBackLeadsToTheWrapper() throws Exception {
    try (Connection connection = database.getConnection();
        CallableStatement call = connection.prepareCall("CALL 1");
        ResultSet rows = call.executeQuery()) {
      assertThat(call.getConnection()).isSameAs(connection);
      assertThat(rows.getStatement()).isSameAs(call);
      assertThat(call.getResultSet().getStatement()).isSameAs(call);
      assertThat(connection.getMetaData().getConnection()).isSameAs(connection);
      assertThat(connection.unwrap(Connection.class)).isSameAs(connection);
      assertThat(Set.of(connection, call, rows)).contains(connection, call, rows);
    }
  }

  @Test
  void thePoolAndTheDriverCanBeUnwrapped() throws Exception {
    assertThat(database.unwrap(HikariDataSource.class)).isSameAs(pool);
    assertThat(database.unwrap(DataSource.class)).isSameAs(database);
    assertThat(database.isWrapperFor(String.class)).isFalse();
    try (Connection connection = database.getConnection()) {
      assertThat(connection.isWrapperFor(JdbcConnection.class)).isTrue();
      assertThat(connection.unwrap(JdbcConnection.class).isClosed()).isFalse();
      assertThatThrownBy(() -> connection.unwrap(String.class)).isInstanceOf(SQLException.class);
    }
  }

  @Test
  void theDriversOwnErrorsComeThroughAsTheyAre() {
    assertThatThrownBy(() -> requests.within(200, () -> Sql.run(database, "SELECT * FROM nothing")))
        .isInstanceOf(SQLSyntaxErrorException.class);
    assertThat(requests.time.pendingTimers()).isZero();
  }

  private long count(String sql, int rows) throws SQLException {
    try (Connection connection = database.getConnection();
        PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setInt(1, rows);
      ResultSet result = statement.executeQuery();
      result.next();
      return result.getLong(1);
    }
  }

  private void awaitSession(String condition) throws Exception {
    String others =
        "SELECT COUNT(*) FROM INFORMATION_SCHEMA.SESSIONS WHERE SESSION_ID <> SESSION_ID()";
    Requests.until(() -> Sql.number(admin, others + " AND " + condition) == 1);
  }
}
