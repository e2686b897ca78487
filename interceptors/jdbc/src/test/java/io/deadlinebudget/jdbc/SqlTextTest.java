package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SqlTextTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "COMMIT",
        " \n commit work;",
        "ROLLBACK TO SAVEPOINT a",
        "release savepoint a",
        "END",
        "abort",
        "-- why\nCOMMIT",
        "/* why */COMMIT",
        "/* a /* nested */ comment */ COMMIT",
        "UPDATE t SET a = 'it''s'; COMMIT",
        "UPDATE t SET a = E'it\\'s'; COMMIT",
        "UPDATE t SET a = 'C:\\'; COMMIT",
        "UPDATE t$a$ SET a = $1; COMMIT",
        "PREPARE TRANSACTION 'a'",
        "XA COMMIT 'a'",
        "SET AUTOCOMMIT ON"
      })
  void textThatEndsATransactionIsFound(String sql) {
    assertThat(SqlText.read(sql, false).effect()).isEqualTo(Effect.ENDS_TRANSACTION);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "SELECT commit FROM log",
        "commits",
        "SELECT CASE WHEN a THEN 1 END",
        "SELECT '; COMMIT'",
        "SELECT \"; COMMIT\"",
        "SELECT 1 -- ; COMMIT",
        "SELECT 1 /* ; COMMIT */",
        "SELECT 1 /* ; COMMIT",
        "DO $body$ BEGIN PERFORM 1; END $body$",
        "PREPARE plan AS SELECT 1"
      })
  void otherTextIsBounded(String sql) {
    assertThat(SqlText.read(sql, false).effect()).isNotEqualTo(Effect.ENDS_TRANSACTION);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "# why\nCOMMIT",
        "UPDATE t SET a = 1 # it's done\n; COMMIT",
        "UPDATE t SET a = 'it\\'s'; COMMIT",
        "UPDATE t SET a = \"say \\\"\"; COMMIT",
        "UPDATE t SET a = 'C:\\'; COMMIT",
        "UPDATE `it's` SET a = 1--1; COMMIT",
        "/* comments /* do not nest */ COMMIT",
        "/*!50000 COMMIT */",
        "SET @@session.autocommit = 1",
        "UNLOCK TABLES"
      })
  void mysqlTextThatEndsATransactionIsFound(String sql) {
    assertThat(SqlText.read(sql, true).effect()).isEqualTo(Effect.ENDS_TRANSACTION);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT 'it\\'s over; end of story'",
        "SELECT 'it\\'s over; end of story', 'isn\\'t it'",
        "SELECT \"a \\\"; end\\\"\"",
        "SELECT `a; end`",
        "SELECT 1 # ; COMMIT",
        "SELECT /*!40001 SQL_NO_CACHE */ * FROM t"
      })
  void mysqlQuotesAndCommentsHideTheirText(String sql) {
    assertThat(SqlText.read(sql, true).effect()).isEqualTo(Effect.READS);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(SELECT 1) UNION (SELECT 2);",
        "SELECT count(*), lower(t.a) FROM t WHERE a IN (1, 2) AND (b OR c)",
        "WITH few AS (SELECT 'delete' FROM t) SELECT * FROM few",
        "SELECT * FROM t FOR UPDATE",
        "SELECT * FROM t FOR NO KEY UPDATE",
        "SELECT a #> '{b}' FROM t"
      })
  void aPlainQueryOnlyReads(String sql) {
    assertThat(SqlText.read(sql, false).effect()).isEqualTo(Effect.READS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"SELECT take(5)", "SELECT * FROM jobs.count()", "SELECT \"Take\" (5)"})
  void aQueryThatCallsAnUnknownFunctionMayWrite(String sql) {
    assertThat(SqlText.read(sql, false).effect()).isEqualTo(Effect.MAY_WRITE);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/* SELECT */ delete FROM t RETURNING a",
        "WITH changed AS (UPDATE t SET a = 1 RETURNING a) SELECT * FROM changed",
        "SELECT * FROM FINAL TABLE (INSERT INTO t VALUES (1))",
        "SELECT 1; REPLACE t VALUES (1)",
        "SELECT NEXT VALUE FOR ids FROM t",
        "SELECT id FROM t WHERE pg_try_advisory_lock(id)",
        "{call take(?)}",
        "EXECUTE plan"
      })
  void anythingElseWrites(String sql) {
    assertThat(SqlText.read(sql, false).effect()).isEqualTo(Effect.WRITES);
  }
}
