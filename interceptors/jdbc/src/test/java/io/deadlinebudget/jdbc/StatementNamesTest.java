package io.deadlinebudget.jdbc;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.zaxxer.hikari.HikariDataSource;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Status;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatementNamesTest {
  @RegisterExtension final Requests requests = new Requests();
  @AutoClose private final HikariDataSource pool = Sql.poolOfOne("jdbc:h2:mem:");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          SELECT * FROM Orders o JOIN items i ON a = 'secret'        | jdbc/select:orders
          select (SELECT 1 FROM a), extract(day FROM b) from shop.c  | jdbc/select:c
          WITH few AS (SELECT 1 FROM a) DELETE FROM ONLY jobs        | jdbc/delete:jobs
          /* why */ INSERT INTO "Order; Lines" (a) SELECT 1 FROM b   | jdbc/insert:order__lines
          UPDATE `shop`.`stock` SET a = 1                            | jdbc/update:stock
          {? = call refund(?)}                                       | jdbc/call:refund
          SELECT 'secret'                                            | jdbc/select
          SELECT * FROM (SELECT 1) few                               | jdbc/select
          GRANT SELECT ON a TO b                                     | jdbc/other
          """)
  void aStatementIsNamedByItsVerbAndFirstTable(String sql, String name) {
    assertThat(new StatementNames(1).of(SqlText.read(sql, false))).isEqualTo(name);
  }

  @Test
  void byDefaultEveryStatementHasTheOneName() throws Exception {
    requests.within(200, () -> Sql.run(BudgetDataSource.wrap(pool), "SELECT 1 FROM dual"));

    assertThat(requests.ended)
        .extracting(Hop::label)
        .containsExactly("jdbc/pool-wait", "jdbc/query", "request");
  }

  @Test
  void namesAreAddedUpToTheLimitAndWorkOutsideABudgetUsesNone() throws Exception {
    DataSource database = BudgetDataSource.builder(pool).nameStatements(1).build();
    Sql.run(database, "CREATE TABLE a (id INT)");
    Sql.run(database, "INSERT INTO a VALUES (1)");

    for (String sql : new String[] {"SELECT 1 FROM a", "DELETE FROM a", "SELECT 2 FROM a"}) {
      requests.within(200, () -> Sql.run(database, sql));
    }

    assertThat(requests.ended)
        .filteredOn(hop -> hop.parent().map(Hop::label).orElse("").equals("jdbc/query"))
        .extracting(Hop::label)
        .containsExactly("jdbc/select:a", "jdbc/other", "jdbc/select:a");
    assertThat(requests.ended).containsExactlyInAnyOrderElementsOf(requests.started);
  }

  @Test
  void aNamedStatementIsCutByTheCapAndItsVerdictCarriesTheName() throws Exception {
    HopPolicy limits = HopPolicy.defaults().withCap(ofMillis(200));
    DataSource database = BudgetDataSource.builder(pool).policy(limits).nameStatements(50).build();
    Future<?> query = requests.start(1000, () -> Sql.run(database, H2Test.ENDLESS));
    Requests.until(() -> requests.started.size() == 4);

    requests.advance(200);

    Verdict verdict =
        Requests.assertTimedOut(Requests.failureOf(query), "jdbc/select:system_range");
    assertThat(verdict.limit()).isEqualTo(Limit.CAP);
    assertThat(requests.codes).containsEntry("jdbc/query", Status.Code.DEADLINE_EXCEEDED);
  }

  @Test
  void aLimitOfNoNamesIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BudgetDataSource.builder(pool).nameStatements(0))
        .withMessageContaining("at least 1");
  }

  @Test
  void aPolicyThatInterruptsIsRefusedBeforeAnyStatement() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BudgetDataSource.wrap(pool, HopPolicy.defaults().withInterrupt(true)))
        .withMessageContaining("cannot set interrupt");
  }
}
