package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TransactionSqlTest {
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
    assertThat(TransactionSql.endsTransaction(sql)).isTrue();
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
    assertThat(TransactionSql.endsTransaction(sql)).isFalse();
  }
}
