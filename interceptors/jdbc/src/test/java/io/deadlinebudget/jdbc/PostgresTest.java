package io.deadlinebudget.jdbc;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

class PostgresTest extends Postgres {
  private final List<Runnable> stops = new ArrayList<>();

  @AfterEach
  void stopServers() {
    stops.forEach(Runnable::run);
  }

  @Test
  void aTenSecondQueryUnderA200MsBudgetLeavesTheServerInRealTime() throws Exception {
    DeadlineBudgets budgets = DeadlineBudgets.builder("store").reserve(Reserve.none()).build();
    List<Long> micros = new ArrayList<>();
    for (int run = 0; run < Integer.getInteger("runs", 2); run++) {
      try (Budget.Scope request = budgets.open("request", ofMillis(200))) {
        Deadline deadline = Context.current().getDeadline();
        Future<?> query =
            requests.threads.submit(Context.current().wrap(() -> Sql.run(database, SLOW)));
        Requests.until(() -> request.isOver() && !backendIs("state = 'active'"));
        micros.add(-deadline.timeRemaining(NANOSECONDS) / 1000);
        assertThat(Requests.failureOf(query)).isInstanceOf(SQLTimeoutException.class);
      }
    }
    System.out.println("Gone from pg_stat_activity, in microseconds after the deadline: " + micros);

    assertThat(micros).allMatch(late -> late < 5_000_000);
    assertIdleAndReusable();
  }

  @Test
  void aRunningQueryIsCancelledWhenTheBudgetEnds() throws Exception {
    Future<?> query = requests.start(200, () -> Sql.run(database, SLOW));
    awaitSleep();

    requests.advance(200);

    Throwable thrown = Requests.failureOf(query);
    Verdict verdict = Requests.assertTimedOut(thrown, BudgetDataSource.QUERY);
    assertThat(verdict.budget()).isEqualTo(ofMillis(200));
    assertThat(((SQLException) thrown).getNextException().getSQLState()).isEqualTo("57014");
    assertIdleAndReusable();
  }

  @Test
  void aLockWaitIsCancelledWhenTheBudgetEnds() throws Exception {
    try (Connection holder = postgres.getPostgresDatabase().getConnection()) {
      holder.setAutoCommit(false);
      Sql.run(holder, "UPDATE stock SET items = 2");
      Future<?> update = requests.start(200, () -> Sql.run(database, "UPDATE stock SET items = 3"));
      Requests.until(() -> backendIs("wait_event_type = 'Lock'"));

      requests.advance(200);

      Requests.assertTimedOut(Requests.failureOf(update), BudgetDataSource.QUERY);
      assertIdleAndReusable();
      holder.commit();
    }
    assertThat(Sql.number(database, "SELECT items FROM stock")).isEqualTo(2);
  }

  @Test
  void aRunningQueryIsCancelledWhenTheCallerLeaves() throws Exception {
    Future<?> query = requests.start(60_000, () -> Sql.run(database, SLOW));
    awaitSleep();

    requests.leave();

    Requests.assertCancelled(Requests.failureOf(query));
    assertIdleAndReusable();
  }

  @Test
  void aBatchIsCancelled() throws Exception {
    Future<?> batch =
        requests.start(
            200,
            () -> {
              try (Connection connection = database.getConnection();
                  Statement statement = connection.createStatement()) {
                statement.addBatch("UPDATE stock SET items = 2");
                statement.addBatch("DO $$ BEGIN PERFORM pg_sleep(10); END $$");
                return statement.executeBatch();
              }
            });
    awaitSleep();

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(batch), BudgetDataSource.QUERY);
    assertIdleAndReusable();
  }

  @Test
  void aStatementThatFailsIsNotReportedAsASuccess() throws Exception {
    Requests.failureOf(requests.start(200, () -> Sql.run(database, "SELECT nonsense")));

    assertThat(requests.codes)
        .containsEntry(BudgetDataSource.POOL_WAIT, Status.Code.OK)
        .containsEntry(BudgetDataSource.QUERY, Status.Code.UNKNOWN);
  }

  @ParameterizedTest
  @ValueSource(strings = {"commit()", "setAutoCommit(true)", "COMMIT", "/* done */ end"})
  void aSlowCommitRunsToItsEnd(String how) throws Exception {
    Sql.run(
        admin,
        """
        CREATE OR REPLACE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON stock
          INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION gate();
        SELECT pg_advisory_lock(1)
        """);
    Future<?> commit =
        requests.start(
            200,
            () -> {
              try (Connection connection = database.getConnection()) {
                connection.setAutoCommit(false);
                Sql.run(connection, "UPDATE stock SET items = 2");
                switch (how) {
                  case "commit()" -> connection.commit();
                  case "setAutoCommit(true)" -> connection.setAutoCommit(true);
                  default -> Sql.run(connection, how);
                }
                return true;
              }
            });
    Requests.until(() -> backendIs("wait_event = 'advisory'"));

    requests.advance(200);

    assertThatThrownBy(() -> commit.get(100, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    Sql.run(admin, "SELECT pg_advisory_unlock(1)");
    commit.get();
    assertThat(Sql.number(admin, "SELECT items FROM stock")).isEqualTo(2);
  }

  @Test
  void theUsersOwnQueryTimeoutStillFiresAsTheDriversError() throws Exception {
    try (Connection connection = database.getConnection();
        Statement statement = connection.createStatement()) {
      statement.setQueryTimeout(1);

      Throwable thrown =
          catchThrowable(() -> requests.within(60_000, () -> statement.execute(SLOW)));

      assertThat(((SQLException) thrown).getSQLState()).isEqualTo("57014");
      assertThat(Verdict.from(thrown)).isEmpty();
      assertThat(statement.getQueryTimeout()).isEqualTo(1);
      assertThat(connection.unwrap(PGConnection.class).getBackendPID()).isEqualTo((int) backend);
    }
  }

  @Test
  void cancelsThatRaceWithShortQueriesNeverHitTheNextBorrower() throws Exception {
    DataSource capped =
        BudgetDataSource.wrap(pool, HopPolicy.defaults().withDefaultTimeout(ofMillis(2)));
    for (int run = 0; run < 60; run++) {
      String sql = "SELECT pg_sleep(0.00" + run % 4 + ")";
      Throwable thrown = catchThrowable(() -> Sql.run(capped, sql));

      assertThat(thrown == null || thrown instanceof SQLTimeoutException).as("%s", thrown).isTrue();
      assertThat(Sql.number(database, "SELECT 1 FROM pg_sleep(0.005)")).isEqualTo(1);
    }
  }

  @Test
  void aGrpcCallerGetsDeadlineExceededWithTheQuerysVerdict() throws Exception {
    Channel store = serve(requests.budgets, cappedDatabase(pool));
    Future<?> call =
        ClientCalls.futureUnaryCall(store.newCall(Methods.GET, CallOptions.DEFAULT), SLOW);
    awaitSleep();

    requests.advance(200);

    Throwable thrown = Requests.failureOf(call);
    assertThat(Status.fromThrowable(thrown).getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    Verdict verdict = Verdict.from(thrown).orElseThrow();
    assertThat(verdict.service()).isEqualTo("store");
    assertThat(verdict.method()).isEqualTo(BudgetDataSource.QUERY);
    assertThat(verdict.limit()).isEqualTo(Limit.CAP);
    assertIdleAndReusable();
  }

  @Test
  void aGrpcCallerThatCancelsStopsTheQuery() throws Exception {
    Channel store = serve(requests.budgets, database);
    Future<?> call =
        ClientCalls.futureUnaryCall(store.newCall(Methods.GET, CallOptions.DEFAULT), SLOW);
    awaitSleep();

    call.cancel(true);

    Requests.until(() -> backendIs("state = 'idle'"));
    assertThat(backendIs("state_change - query_start < interval '9 s'")).isTrue();
    assertIdleAndReusable();
  }

  @Test
  void inObserveOnlyModeAQueryRunsPastItsCap() throws Exception {
    requests.budgets.setMode(Mode.OBSERVE);
    Sql.run(admin, "SELECT pg_advisory_lock(1)");
    Channel store = serve(requests.budgets, cappedDatabase(pool));
    Future<String> call =
        ClientCalls.futureUnaryCall(
            store.newCall(Methods.GET, CallOptions.DEFAULT), "SELECT pg_advisory_xact_lock(1)");
    Requests.until(() -> backendIs("wait_event = 'advisory'"));

    requests.advance(1000);

    assertThatThrownBy(() -> call.get(100, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    Sql.run(admin, "SELECT pg_advisory_unlock(1)");
    assertThat(call.get()).isEqualTo("done");
  }

  private static DataSource cappedDatabase(DataSource pool) {
    HopPolicy limits = HopPolicy.defaults().withCap(ofMillis(200)).withMinimum(ofMillis(5));
    return BudgetDataSource.wrap(pool, limits);
  }

  private Channel serve(DeadlineBudgets budgets, DataSource source) throws IOException {
    ServerCalls.UnaryMethod<String, String> handler =
        (sql, response) -> {
          try {
            Sql.run(source, sql);
          } catch (SQLException e) {
            throw new IllegalStateException(e);
          }
          response.onNext("done");
          response.onCompleted();
        };
    InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Server server =
        budgets
            .configure(NettyServerBuilder.forAddress(loopback))
            .addService(
                ServerServiceDefinition.builder("shop.Store")
                    .addMethod(Methods.GET, ServerCalls.asyncUnaryCall(handler))
                    .build())
            .build()
            .start();
    ManagedChannel channel =
        NettyChannelBuilder.forAddress(server.getListenSockets().get(0)).usePlaintext().build();
    stops.add(channel::shutdownNow);
    stops.add(server::shutdownNow);
    return channel;
  }
}
