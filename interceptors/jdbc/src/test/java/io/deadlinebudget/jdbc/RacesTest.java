package io.deadlinebudget.jdbc;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Orders of events that a real driver meets only now and then, forced with a scripted one. */
class RacesTest {
  @RegisterExtension final Requests requests = new Requests();

  private final Map<String, Callable<?>> script = new ConcurrentHashMap<>();
  private final List<String> calls = new CopyOnWriteArrayList<>();
  private final CountDownLatch executing = new CountDownLatch(1);
  private final CountDownLatch stop = new CountDownLatch(1);
  private final DataSource database = BudgetDataSource.wrap(scripted(DataSource.class));

  @BeforeEach
  void blockUntilStopped() {
    script.put(
        "execute",
        () -> {
          executing.countDown();
          stop.await();
          throw new SQLException("stopped");
        });
  }

  @Test
  void aQueryIsCancelledOnceOffTheCallersThreadAndItsConnectionWaitsForThat() throws Exception {
    CompletableFuture<Thread> worker = new CompletableFuture<>();
    CompletableFuture<Thread> canceller = new CompletableFuture<>();
    CountDownLatch cancelMayReturn = new CountDownLatch(1);
    script.put(
        "cancel",
        () -> {
          stop.countDown();
          canceller.complete(Thread.currentThread());
          cancelMayReturn.await();
          return calls.add("cancel returned");
        });
    Future<?> query =
        requests.start(
            200, () -> worker.complete(Thread.currentThread()) && Sql.run(database, "SELECT 1"));
    executing.await();

    requests.leave();

    assertThat(canceller.get()).isNotIn(Thread.currentThread(), worker.get());
    Requests.until(
        () ->
            Arrays.stream(worker.get().getStackTrace())
                .anyMatch(frame -> frame.getMethodName().equals("awaitUninterruptibly")));
    cancelMayReturn.countDown();
    Requests.assertCancelled(Requests.failureOf(query));
    assertThat(calls)
        .containsOnlyOnce("cancel")
        .containsSubsequence("execute", "cancel", "cancel returned", "close", "close");
  }

  @Test
  void aCancelThatIsLostOrFailsIsSentAgain() throws Exception {
    AtomicInteger cancels = new AtomicInteger();
    script.put(
        "cancel",
        () -> {
          switch (cancels.incrementAndGet()) {
            case 1 -> {}
            case 2 -> throw new SQLException("expected by the test");
            default -> stop.countDown();
          }
          return null;
        });
    Future<?> query = requests.start(200, () -> Sql.run(database, "SELECT 1"));
    executing.await();

    requests.advance(200);

    Requests.assertTimedOut(Requests.failureOf(query), BudgetDataSource.QUERY);
    assertThat(cancels).hasValueGreaterThanOrEqualTo(3);
  }

  @Test
  void aQueryAfterExpiryNeverReachesTheDriver() throws Exception {
    Connection connection = database.getConnection();

    Throwable thrown =
        catchThrowable(
            () ->
                requests.within(
                    200,
                    () -> {
                      requests.advance(200);
                      return Sql.run(connection, "SELECT 1");
                    }));

    assertThat(Requests.assertTimedOut(thrown, BudgetDataSource.QUERY).stage())
        .isEqualTo(Verdict.Stage.NOT_STARTED);
    assertThat(calls).doesNotContain("execute", "cancel");
  }

  @Test
  void aFinishedStatementIsNeverCancelledAndNoTimeoutInSecondsIsSet() throws Exception {
    script.put("execute", () -> true);

    requests.within(400, () -> Sql.run(database, "SELECT 1"));
    assertThat(requests.time.pendingTimers()).isZero();
    requests.advance(400);
    requests.leave();

    assertThat(calls)
        .containsExactly("getConnection", "createStatement", "execute", "close", "close");
  }

  @Test
  void aWriteThatSucceedsAsTheBudgetEndsIsReportedAsASuccess() throws Exception {
    script.put("cancel", this::stopNow);
    script.put(
        "execute",
        () -> {
          requests.advance(200);
          return stop.await(30, SECONDS);
        });

    assertThat(requests.within(200, () -> Sql.run(database, "INSERT"))).isTrue();
  }

  @Test
  void aConnectionThatAnotherThreadHasGivenBackIsNotCancelled() throws Exception {
    Connection connection = database.getConnection();
    Future<?> query = requests.start(200, () -> Sql.run(connection, "SELECT 1"));
    executing.await();

    connection.close();
    requests.advance(200);
    stop.countDown();

    assertThat(Requests.failureOf(query)).hasMessage("stopped");
    assertThat(calls).doesNotContain("cancel");
  }

  @Test
  void aStreamWithNoDeadlineStillHasItsQueryCancelledWhenItsCallerLeaves() throws Exception {
    script.put("cancel", this::stopNow);
    Future<?> query =
        requests.threads.submit(requests.caller.wrap(() -> Sql.run(database, "SELECT 1")));
    executing.await();

    requests.leave();

    Requests.assertCancelled(Requests.failureOf(query));
  }

  @Test
  void inObserveOnlyModeACallersLeavingCancelsNothing() throws Exception {
    requests.budgets.setMode(Mode.OBSERVE);
    Future<?> query = requests.start(200, () -> Sql.run(database, "SELECT 1"));
    executing.await();

    requests.leave();
    stop.countDown();

    assertThat(Requests.failureOf(query)).hasMessage("stopped");
    assertThat(calls).doesNotContain("cancel");
  }

  @Test
  void aConnectionThatArrivesWithOurInterruptIsHandedOverWithoutIt() throws Exception {
    script.put(
        "getConnection",
        () -> {
          requests.advance(200);
          while (!Thread.currentThread().isInterrupted()) {
            LockSupport.park();
          }
          return scripted(Connection.class);
        });

    Connection connection = requests.within(200, database::getConnection);

    assertThat(Thread.interrupted()).isFalse();
    assertThat(connection).isNotNull();
  }

  @Test
  void anInterruptThatCameBeforeOursIsKept() {
    Interruption ours = new Interruption();

    Thread.currentThread().interrupt();
    ours.stop();
    ours.cleanUp();

    assertThat(Thread.interrupted()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"rows", "statement", "connection"})
  void fetchedRowsShareOneScopeThatEndsWhenAnythingAboveThemIsClosed(String closed)
      throws Exception {
    script.put("getFetchSize", () -> 10);
    script.put("next", () -> true);
    Connection connection = database.getConnection();
    Statement statement = connection.createStatement();
    ResultSet rows = statement.executeQuery("SELECT 1");

    requests.within(
        200,
        () -> {
          Context before = Context.current();
          for (int row = 0; row < 100; row++) {
            assertThat(rows.next()).isTrue();
          }
          assertThat(Context.current()).isSameAs(before);
          Map.of("rows", rows, "statement", statement, "connection", connection)
              .get(closed)
              .close();
          return true;
        });

    assertThat(requests.ended).extracting(Hop::method).containsExactly("jdbc/fetch", "request");
    assertThat(calls).containsOnlyOnce("getFetchSize");
  }

  @Test
  void aBatchThatHoldsACommitIsNeverRefusedButTheNextOneIs() throws Exception {
    Statement statement = database.getConnection().createStatement();
    statement.addBatch("INSERT");
    statement.addBatch("COMMIT");
    requests.leave();

    requests.caller.call(statement::executeBatch);
    statement.addBatch("INSERT");

    Requests.assertCancelled(catchThrowable(() -> requests.caller.call(statement::executeBatch)));
    assertThat(calls).containsOnlyOnce("executeBatch");
  }

  private Object stopNow() {
    stop.countDown();
    return true;
  }

  /** Records each call. Unscripted ones return another scripted object, or nothing. */
  private <T> T scripted(Class<T> type) {
    return type.cast(
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {type},
            (self, method, arguments) -> {
              Class<?> result = method.getReturnType();
              if (method.getName().equals("isWrapperFor")) {
                return false;
              }
              calls.add(method.getName());
              Callable<?> step = script.get(method.getName());
              if (step != null) {
                return step.call();
              }
              return result.isInterface() ? scripted(result) : null;
            }));
  }
}
