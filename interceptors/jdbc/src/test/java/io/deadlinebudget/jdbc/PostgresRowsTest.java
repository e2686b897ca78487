package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PostgresRowsTest extends Postgres {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM jobs RETURNING id",
        "WITH gone AS (DELETE FROM jobs RETURNING id) SELECT * FROM gone",
        "SELECT * FROM take_jobs()"
      })
  void everyRowOfAWriteCanBeReadAfterTheBudgetEnds(String take) throws Exception {
    for (boolean autoCommit : List.of(true, false)) {
      for (int fetchSize : List.of(0, 1, 10, 50)) {
        Sql.run(
            admin,
            """
            DROP TABLE IF EXISTS jobs;
            CREATE TABLE jobs AS SELECT generate_series(1, 50) AS id;
            CREATE OR REPLACE FUNCTION take_jobs() RETURNS SETOF int LANGUAGE sql
              AS 'DELETE FROM jobs RETURNING id'
            """);
        try (Connection connection = database.getConnection()) {
          connection.setAutoCommit(autoCommit);

          assertThat(requests.countRowsLate(connection, take, fetchSize)).isEqualTo(50);
          connection.setAutoCommit(true);
        }
        assertThat(Sql.number(admin, "SELECT count(*) FROM jobs")).isZero();
      }
    }
  }

  @Test
  void aCursorThatOnlyReadsEndsWithTheBudgetUnlessItsRowsAreAlreadyHere() throws Exception {
    String read = "SELECT * FROM generate_series(1, 50)";
    try (Connection connection = database.getConnection()) {
      assertThat(requests.countRowsLate(connection, read, 10)).isEqualTo(50);
      connection.setAutoCommit(false);

      Throwable thrown = catchThrowable(() -> requests.countRowsLate(connection, read, 10));

      Requests.assertTimedOut(thrown, BudgetDataSource.FETCH);
    }
  }

  @Test
  void aCursorIsCancelledWhileItFetches() throws Exception {
    String slowThirdRow = "SELECT pg_sleep(10 * (n / 3)) FROM generate_series(1, 3) n";
    AtomicInteger read = new AtomicInteger();
    Future<?> reader =
        requests.start(
            200,
            () -> {
              try (Connection connection = database.getConnection();
                  Statement statement = connection.createStatement()) {
                connection.setAutoCommit(false);
                statement.setFetchSize(1);
                ResultSet rows = statement.executeQuery(slowThirdRow);
                while (rows.next()) {
                  read.incrementAndGet();
                }
                return read;
              }
            });
    Requests.until(() -> read.get() == 2);
    awaitSleep();

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(reader), BudgetDataSource.FETCH);
    assertThat(requests.ended).containsExactlyInAnyOrderElementsOf(requests.started);
    assertIdleAndReusable();
  }

  @Test
  void aCursorOverAFunctionThatHasWrittenNothingEndsWithTheBudget() throws Exception {
    String read = "SELECT initcap(n::text) FROM generate_series(1, 50) n";
    try (Connection connection = database.getConnection()) {
      connection.setAutoCommit(false);

      Throwable thrown = catchThrowable(() -> requests.countRowsLate(connection, read, 10));

      Requests.assertTimedOut(thrown, BudgetDataSource.FETCH);
      assertThat(Sql.number(connection, "SELECT 1")).as("the transaction lives").isEqualTo(1);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 200})
  void aSlowRefCursorIsCancelledWhetherTheBudgetEndsBeforeItIsReadOrMeanwhile(long millisBefore)
      throws Exception {
    Future<?> reader = requests.start(200, () -> readRefCursor(SLOW, millisBefore));
    if (millisBefore == 0) {
      awaitSleep();
      requests.advance(200);
    }

    Requests.assertTimedOut(Requests.failureOf(reader), BudgetDataSource.FETCH);
    assertIdleAndReusable();
  }

  @Test
  void aQuickRefCursorCanBeReadAfterTheBudgetEnds() throws Exception {
    assertThat(requests.within(200, () -> readRefCursor("SELECT generate_series(1, 50)", 200)))
        .isEqualTo(50);
  }

  private int readRefCursor(String query, long millisBefore) throws SQLException {
    try (Connection connection = database.getConnection();
        Statement statement = connection.createStatement()) {
      connection.setAutoCommit(false);
      statement.execute("DECLARE report CURSOR FOR " + query);
      ResultSet rows = statement.executeQuery("SELECT 'report'::refcursor AS report");
      rows.next();
      requests.advance(millisBefore);
      return Sql.count((ResultSet) rows.getObject("report"));
    }
  }
}
