package com.example.released;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.deadlinebudget.Budget;
import io.deadlinebudget.FanOut;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.testing.Chain;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What a handler does with its budget: scopes, fan-out and SQL. */
class ScopesTest {
  @RegisterExtension final Chain chain = new Chain();

  private Budget.Scope request() {
    return chain
        .service("orders", settings -> settings.reserve(Reserve.fixed(ofMillis(100))))
        .budgets()
        .open("request", ofMillis(1000));
  }

  private static Duration lengthOf(Budget.Scope scope) {
    try (scope) {
      return scope.budget().remaining().orElseThrow();
    }
  }

  private Callable<String> after(long millis, String answer) {
    return () -> {
      chain.sleep(ofMillis(millis));
      return answer;
    };
  }

  @Test
  void scopesAreCarvedFromWhatTheReserveLeaves() {
    try (Budget.Scope request = request()) {
      Budget budget = Budget.current();

      assertThat(budget.spendable()).contains(ofMillis(900));
      assertThat(budget.canSpend(ofMillis(901))).isFalse();
      assertThat(budget.timeout("http", ofSeconds(5))).isEqualTo(ofMillis(900));
      assertThat(lengthOf(budget.cap("cache", ofMillis(80)))).isEqualTo(ofMillis(80));
      assertThat(lengthOf(budget.open("query", Shop.cap(2000)))).isEqualTo(ofMillis(900));
      assertThat(lengthOf(budget.share("search", 0.5))).isEqualTo(ofMillis(450));
      assertThat(lengthOf(budget.spendReserve("fallback"))).isEqualTo(ofMillis(1000));
      assertThat(lengthOf(budget.detach("audit", ofSeconds(5)))).isEqualTo(ofSeconds(5));
      assertThat(
              Verdict.from(Shop.failure(() -> budget.require("report", ofMillis(950))))
                  .flatMap(Verdict::needed))
          .contains(ofMillis(950));
    }
  }

  @Test
  void aScopeThatRunsOutSaysSo() {
    try (Budget.Scope request = request();
        Budget.Scope cache = Budget.current().cap("cache", ofMillis(80))) {
      assertThat(cache.isOver()).isFalse();
      chain.sleep(ofMillis(81));

      assertThat(cache.isOver()).isTrue();
      assertThat(Verdict.from(cache.failure()).map(Verdict::method)).contains("cache");
    }
  }

  @Test
  void aFanOutLeavesOutALateOptionalBranch() {
    try (Budget.Scope request = request();
        FanOut fan = FanOut.open("card", chain.executor())) {
      FanOut.Branch<String> order = fan.required(after(50, "order"));
      FanOut.Branch<String> payment = fan.optional(after(5000, "paid"));
      fan.join();

      assertThat(order.get()).isEqualTo("order");
      assertThat(payment.toOptional()).isEmpty();
      assertThat(chain.elapsed()).isEqualTo(ofMillis(900));
    }
  }

  @Test
  void theFirstAnswerWinsARace() {
    try (Budget.Scope request = request()) {
      assertThat(
              FanOut.race(
                  "quote", chain.executor(), List.of(after(90, "slow"), after(10, "quick"))))
          .isEqualTo("quick");
    }
  }

  @Test
  void sqlRunsWithinTheBudgetAndIsRefusedAfterIt() throws SQLException {
    JdbcDataSource h2 = new JdbcDataSource();
    h2.setURL("jdbc:h2:mem:");
    DataSource database = BudgetDataSource.wrap(h2, Shop.cap(200));

    try (Budget.Scope request = request();
        Connection connection = database.getConnection();
        Statement statement = connection.createStatement()) {
      assertThat(statement.executeQuery("select 7").next()).isTrue();
      chain.sleep(ofMillis(950));

      SQLTimeoutException late =
          catchThrowableOfType(SQLTimeoutException.class, () -> statement.execute("select 7"));

      assertThat(late.getSQLState()).isEqualTo("HYT00");
      assertThat(Verdict.from(late).map(Verdict::method)).contains(BudgetDataSource.QUERY);
    }
  }
}
