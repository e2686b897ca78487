package io.deadlinebudget.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import java.io.IOException;
import java.sql.Connection;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.datasource.lookup.IsolationLevelDataSourceRouter;

/** A database that stops answering, behind HikariCP. */
class PostgresOutageTest extends Postgres {
  /** HikariCP tests a connection that has been idle for more than 500 ms. */
  private static final long UNTIL_TESTED_MILLIS = 550;

  private final HikariDataSource lazyPool = new HikariDataSource();
  private Relay relay;

  @BeforeEach
  void startRelay() throws IOException {
    relay = new Relay(postgres.getPort());
    lazyPool.setJdbcUrl("jdbc:postgresql://127.0.0.1:" + relay.port() + "/postgres?user=postgres");
    lazyPool.setMaximumPoolSize(4);
    lazyPool.setValidationTimeout(25_000);
  }

  @AfterEach
  void stopRelay() throws IOException {
    relay.resume();
    lazyPool.close();
    relay.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPoolThatIsTestingASilentConnectionFreesItsCallerAndKeepsEveryConnection(boolean routed)
      throws Exception {
    IsolationLevelDataSourceRouter router = new IsolationLevelDataSourceRouter();
    router.setTargetDataSources(Map.of());
    router.setDefaultTargetDataSource(lazyPool);
    router.afterPropertiesSet();
    DataSource silent = BudgetDataSource.wrap(routed ? router : lazyPool);
    Sql.run(silent, "SELECT 1");
    HikariPoolMXBean state = lazyPool.getHikariPoolMXBean();
    Requests.until(() -> state.getIdleConnections() == 4);
    Thread.sleep(UNTIL_TESTED_MILLIS);
    relay.goSilent();
    Future<?> wait = requests.start(200, silent::getConnection);
    relay.awaitHeldTraffic();

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(wait), BudgetDataSource.POOL_WAIT);
    assertThat(state.getActiveConnections()).as("still being tested").isEqualTo(1);
    relay.resume();
    Requests.until(() -> state.getIdleConnections() == 4);
    assertThat(relay.accepted()).as("connections ever opened").isEqualTo(4);
  }

  @Test
  void aLazyPoolStartsEvenThoughItsFirstBorrowerHasLeft() throws Exception {
    DataSource lazy = BudgetDataSource.wrap(lazyPool);
    relay.goSilent();
    Future<?> first = borrowOnAVirtualThreadIfThereAreAny(lazy);
    relay.awaitHeldTraffic();

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(first), BudgetDataSource.POOL_WAIT);
    relay.resume();
    Requests.until(lazyPool::isRunning);
    Requests.until(() -> lazyPool.getHikariPoolMXBean().getIdleConnections() == 4);
  }

  @Test
  void aQueryThatNoCancelReachesLosesItsConnectionAndFreesItsCaller() throws Exception {
    try (Connection connection = BudgetDataSource.wrap(lazyPool).getConnection()) {
      Future<?> query = startInSilence(connection, "SELECT 1");

      requests.advance(200);

      Requests.assertTimedOut(Requests.failureOf(query), BudgetDataSource.QUERY);
      assertThat(connection.isClosed()).isTrue();
    }
  }

  @Test
  void aWriteInAutocommitThatNoCancelReachesKeepsItsConnection() throws Exception {
    try (Connection connection = BudgetDataSource.wrap(lazyPool).getConnection()) {
      Future<?> write = startInSilence(connection, "DELETE FROM stock RETURNING items");

      requests.advance(200);

      assertThatThrownBy(() -> write.get(1300, MILLISECONDS)).isInstanceOf(TimeoutException.class);
      relay.resume();
      boolean reported = Requests.succeeds(write);
      assertThat(Sql.number(admin, "SELECT count(*) FROM stock")).isEqualTo(reported ? 0 : 1);
    }
  }

  private Future<?> startInSilence(Connection connection, String sql) throws Exception {
    Requests.until(() -> lazyPool.getHikariPoolMXBean().getTotalConnections() == 4);
    relay.goSilent();
    Future<?> statement = requests.start(200, () -> Sql.run(connection, sql));
    relay.awaitHeldTraffic();
    return statement;
  }

  private Future<?> borrowOnAVirtualThreadIfThereAreAny(DataSource source) throws Exception {
    ExecutorService threads =
        Runtime.version().feature() < 21
            ? requests.threads
            : (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    return threads.submit(
        () ->
            requests.within(
                200,
                () -> {
                  source.getConnection().close();
                  return true;
                }));
  }
}
