package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Results that the server sends unasked, and that a driver reads to their end when closing. */
@EnabledIf(MariaDb.IS_RUNNING)
@ParameterizedClass
@ValueSource(strings = {"mariadb", "mysql"})
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class MariaDbStreamsTest extends MariaDb {
  /** Each row fills the server's buffer, so that it is sent at once. All would take 100 s. */
  private static final String SLOW_ROWS =
      "SELECT seq, SLEEP(0.01), REPEAT('x', 20000) FROM seq_1_to_10000";

  private static final String SLOW_WRITES =
      "SELECT take_job(seq), SLEEP(0.01), REPEAT('x', 20000) FROM seq_1_to_10000";

  @BeforeEach
  void createJobs() throws SQLException {
    Sql.run(admin, "CREATE OR REPLACE TABLE jobs AS SELECT seq AS id FROM seq_1_to_50");
    Sql.run(
        admin,
        """
        CREATE OR REPLACE FUNCTION take_job(job INT) RETURNS INT
          BEGIN DELETE FROM jobs WHERE id = job; RETURN job; END
        """);
  }

  @Test
  void aStreamEndsAtTheFirstRowAfterTheBudget() throws Exception {
    Throwable thrown = afterTheBudgetEndsBetweenRows(SLOW_ROWS, (connection, rows) -> rows.next());

    Requests.assertTimedOut(thrown, BudgetDataSource.FETCH);
    assertIdleAndReusable();
  }

  @ParameterizedTest
  @ValueSource(strings = {"rows", "statement", "connection", "rollback"})
  void givingUpAStreamAfterTheBudgetDoesNotWaitForItsRows(String how) throws Exception {
    Throwable thrown =
        afterTheBudgetEndsBetweenRows(
            SLOW_ROWS,
            (connection, rows) -> {
              switch (how) {
                case "rows" -> rows.close();
                case "statement" -> rows.getStatement().close();
                case "connection" -> connection.close();
                default -> Sql.run(connection, "ROLLBACK");
              }
            });

    assertThat(thrown).isNull();
    assertIdleAndReusable();
  }

  @Test
  void aCloseThatIsReadingTheRestOfAStreamEndsWithTheBudget() throws Exception {
    CountDownLatch closing = new CountDownLatch(1);
    Future<?> reader =
        requests.start(
            300,
            () -> {
              try (Connection connection = database.getConnection();
                  ResultSet rows = stream(connection, SLOW_ROWS)) {
                closing.countDown();
                return rows.next();
              }
            });
    closing.await();
    Requests.until(() -> requests.started.size() == 4);

    requests.advance(300);

    reader.get();
    assertIdleAndReusable();
  }

  @Test
  void aWaitForTheNextRowEndsWithTheBudget() throws Exception {
    String stalls = "SELECT REPEAT('x', 40000), SLEEP(60 * (seq DIV 10)) FROM seq_1_to_10";
    Future<?> reader =
        requests.start(
            300,
            () -> {
              try (Connection connection = database.getConnection();
                  ResultSet rows = stream(connection, stalls)) {
                return Sql.count(rows);
              }
            });
    awaitState("User sleep");
    Requests.until(() -> requests.started.size() == 4);

    requests.advance(300);

    Requests.assertTimedOut(Requests.failureOf(reader), BudgetDataSource.FETCH);
    assertIdleAndReusable();
  }

  @ParameterizedTest
  @ValueSource(strings = {"DELETE FROM jobs RETURNING id", "SELECT take_job(seq) FROM seq_1_to_50"})
  void everyRowOfAWriteCanBeReadAfterTheBudgetEnds(String take) throws Exception {
    for (boolean autoCommit : new boolean[] {true, false}) {
      createJobs();
      try (Connection connection = database.getConnection()) {
        connection.setAutoCommit(autoCommit);

        assertThat(requests.countRowsLate(connection, take, streamingFetchSize())).isEqualTo(50);
        connection.setAutoCommit(true);
      }
      assertThat(Sql.number(admin, "SELECT COUNT(*) FROM jobs")).isZero();
    }
    assertIdleAndReusable();
  }

  @Test
  void aStreamThatIsStillWritingIsUndoneAndItsReaderIsTold() throws Exception {
    Throwable thrown =
        afterTheBudgetEndsBetweenRows(SLOW_WRITES, (connection, rows) -> Sql.count(rows));

    Requests.assertTimedOut(thrown, BudgetDataSource.FETCH);
    assertIdleAndReusable();
    assertThat(Sql.number(admin, "SELECT COUNT(*) FROM jobs")).isEqualTo(50);
  }

  @Test
  void aReaderThatClosesAStreamWhoseWritesWereUndoneIsToldToo() throws Exception {
    Throwable thrown =
        afterTheBudgetEndsBetweenRows(
            SLOW_WRITES,
            (connection, rows) -> {
              rows.next();
              rows.close();
            });

    Requests.assertTimedOut(thrown, BudgetDataSource.FETCH);
    assertIdleAndReusable();
  }

  @Test
  void aStreamWithinItsBudgetIsLeftAlone() throws Exception {
    long killsBefore = kills();

    int read =
        requests.within(
            300,
            () -> {
              try (Connection connection = database.getConnection()) {
                stream(connection, "SELECT * FROM seq_1_to_5000").close();
                return Sql.count(stream(connection, "SELECT * FROM seq_1_to_5000"));
              }
            });

    assertThat(read).isEqualTo(5000);
    assertThat(kills()).isEqualTo(killsBefore);
    assertThat(requests.ended).containsExactlyInAnyOrderElementsOf(requests.started);
  }

  private interface Step {
    void take(Connection connection, ResultSet rows) throws SQLException;
  }

  /** Returns what the step throws, or null. */
  private Throwable afterTheBudgetEndsBetweenRows(String sql, Step step) throws Exception {
    return requests.within(
        300,
        () -> {
          try (Connection connection = database.getConnection();
              ResultSet rows = stream(connection, sql)) {
            for (int row = 0; row < 3; row++) {
              assertThat(rows.next()).isTrue();
            }
            requests.advance(300);
            return catchThrowable(() -> step.take(connection, rows));
          }
        });
  }

  private ResultSet stream(Connection connection, String sql) throws SQLException {
    Statement statement = connection.createStatement();
    statement.setFetchSize(streamingFetchSize());
    return statement.executeQuery(sql);
  }

  private int streamingFetchSize() {
    return driver.equals("mysql") ? Integer.MIN_VALUE : 2;
  }

  private long kills() throws SQLException {
    return Sql.number(
        admin,
        "SELECT variable_value FROM information_schema.global_status"
            + " WHERE variable_name = 'COM_KILL'");
  }
}
