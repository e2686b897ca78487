package io.deadlinebudget.jdbc;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.policy.HopPolicy;
import java.sql.Connection;
import java.sql.SQLTimeoutException;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledIf(MariaDb.IS_RUNNING)
@ParameterizedClass
@ValueSource(strings = {"mariadb", "mysql"})
class MariaDbTest extends MariaDb {
  @BeforeEach
  void createStock() throws Exception {
    Sql.run(admin, "CREATE OR REPLACE TABLE stock AS SELECT 1 AS items");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT SLEEP(60)",
        "SELECT 'it\\'s over; end of story', SLEEP(60)",
        "SELECT SLEEP(60) # ; COMMIT",
        "UPDATE stock SET items = 2 + SLEEP(60)"
      })
  void aRunningStatementIsCancelledWhenTheBudgetEnds(String sql) throws Exception {
    Future<?> statement = requests.start(200, () -> Sql.run(database, sql));
    awaitState("User sleep");

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(statement), BudgetDataSource.QUERY);
    assertIdleAndReusable();
    assertThat(Sql.number(database, "SELECT items FROM stock")).isEqualTo(1);
  }

  @Test
  void aComputationThatIsCutShortIsNotReportedAsASuccess() throws Exception {
    Future<?> query =
        requests.start(200, () -> Sql.number(database, "SELECT BENCHMARK(1e10, MD5('a'))"));
    awaitRunning("SELECT BENCHMARK");

    requests.leave();

    Requests.assertCancelled(Requests.failureOf(query));
    assertIdleAndReusable();
  }

  @Test
  void aWaitForARowLockIsCancelled() throws Exception {
    admin.setAutoCommit(false);
    Sql.run(admin, "UPDATE stock SET items = 2");
    Future<?> update = requests.start(200, () -> Sql.run(database, "UPDATE stock SET items = 3"));
    awaitRunning("UPDATE stock");

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(update), BudgetDataSource.QUERY);
    admin.commit();
    assertIdleAndReusable();
    assertThat(Sql.number(database, "SELECT items FROM stock")).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCancelledWaitForANamedLockTimesOut(boolean readsResult) throws Exception {
    String lock = "SELECT GET_LOCK('report', 60)";
    Sql.run(admin, lock);
    Future<?> wait =
        requests.start(
            200, () -> readsResult ? Sql.number(database, lock) == 1 : Sql.run(database, lock));
    awaitState("User lock");

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(wait), BudgetDataSource.QUERY);
    assertIdleAndReusable();
  }

  @ParameterizedTest
  @ValueSource(strings = {"SELECT GET_LOCK('report', 60)", "DELETE FROM stock RETURNING items"})
  void whatTookEffectBeforeItsCancelArrivedIsReported(String sql) throws Exception {
    try (Relay relay = new Relay(Integer.parseInt(PORT))) {
      usePool(url("tester", relay.port()));
      try (Connection connection = database.getConnection()) {
        relay.goSilent();
        Future<Long> result = requests.start(200, () -> Sql.number(connection, sql));
        relay.awaitHeldTraffic();
        requests.advance(200);
        Requests.until(() -> relay.held() == 2);

        relay.releaseOldest();
        Requests.until(() -> relay.held() == 3);
        relay.resume();

        assertThat(result.get()).isEqualTo(1);
      }
      assertIdleAndReusable();
      pool.close();
    }
  }

  @Test
  void aCommitAfterAHashCommentIsNeverRefused() throws Exception {
    try (Connection connection = database.getConnection()) {
      connection.setAutoCommit(false);
      Sql.run(connection, "UPDATE stock SET items = 2");
      requests.leave();

      requests.caller.call(() -> Sql.run(connection, "# it's done\nCOMMIT"));
    }

    assertThat(Sql.number(admin, "SELECT items FROM stock")).isEqualTo(2);
  }

  @Test
  void aQueryWhoseUserHasNoConnectionLeftForTheCancelStillEnds() throws Exception {
    Sql.run(
        admin,
        "CREATE OR REPLACE USER single@'127.0.0.1' IDENTIFIED BY '%s' WITH MAX_USER_CONNECTIONS 1"
            .formatted(PASSWORD));
    Sql.run(admin, "GRANT ALL ON shop.* TO single@'127.0.0.1'");
    Sql.run(admin, "KILL USER single");
    Requests.until(() -> Sql.number(admin, PROCESSES + "user = 'single'") == 0);
    usePool(url("single", PORT));
    Future<?> query = requests.start(200, () -> Sql.run(database, "SELECT SLEEP(60)"));
    awaitState("User sleep");

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(query), BudgetDataSource.QUERY);
    Sql.run(admin, "KILL USER single");
    assertThat(Sql.number(database, "SELECT CONNECTION_ID()")).isNotEqualTo(session);
  }

  @Test
  void aQueryToASilentServerLosesItsConnectionAndFreesItsCaller() throws Exception {
    try (Relay relay = new Relay(Integer.parseInt(PORT))) {
      usePool(url("tester", relay.port()));
      try (Connection connection = database.getConnection()) {
        relay.goSilent();
        Future<?> query = requests.start(200, () -> Sql.run(connection, "SELECT 1"));
        relay.awaitHeldTraffic();

        requests.advance(200);

        Requests.assertTimedOut(Requests.failureOf(query), BudgetDataSource.QUERY);
      }
      relay.resume();
      assertThat(Sql.number(database, "SELECT CONNECTION_ID()")).isNotEqualTo(session);
      pool.close();
    }
  }

  @Test
  void cancelsThatRaceWithShortWritesLoseNoneAndNeverHitTheNextBorrower() throws Exception {
    DataSource capped =
        BudgetDataSource.wrap(pool, HopPolicy.defaults().withDefaultTimeout(ofMillis(2)));
    long reported = 1;
    for (int run = 0; run < 100; run++) {
      String sql = "UPDATE stock SET items = items + 1 + SLEEP(0.00" + run % 10 + ")";
      Throwable thrown = catchThrowable(() -> Sql.run(capped, sql));
      reported += thrown == null ? 1 : 0;

      assertThat(thrown == null || thrown instanceof SQLTimeoutException).as("%s", thrown).isTrue();
      assertThat(Sql.number(database, "SELECT items + SLEEP(0.005) FROM stock"))
          .isEqualTo(reported);
    }
  }
}
