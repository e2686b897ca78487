package io.deadlinebudget.jdbc;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLNonTransientException;
import java.sql.SQLTimeoutException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs work under budgets in virtual time, so that a test says when each one ends. */
final class Requests implements AfterEachCallback {
  final VirtualTime time = new VirtualTime();
  final List<Hop> started = new CopyOnWriteArrayList<>();
  final List<Hop> ended = new CopyOnWriteArrayList<>();
  final Map<String, Status.Code> codes = new ConcurrentHashMap<>();
  final Context.CancellableContext caller = Context.ROOT.withCancellation();
  final ExecutorService threads = Executors.newCachedThreadPool();
  final DeadlineBudgets budgets =
      DeadlineBudgets.builder("store")
          .reserve(Reserve.none())
          .ticker(time.ticker())
          .scheduler(time.scheduler())
          .addListener(
              new BudgetListener() {
                @Override
                public void onHopStart(Hop hop) {
                  started.add(hop);
                }

                @Override
                public void onHopEnd(Hop hop, Outcome outcome) {
                  ended.add(hop);
                  codes.put(hop.method(), outcome.code());
                }
              })
          .build();

  <T> T within(long millis, Callable<T> work) throws Exception {
    return caller.call(
        () -> {
          try (Budget.Scope request = budgets.open("request", ofMillis(millis))) {
            return work.call();
          }
        });
  }

  <T> Future<T> start(long millis, Callable<T> work) {
    return threads.submit(() -> within(millis, work));
  }

  /** Runs a statement within a budget, lets the budget end, and only then reads the rows. */
  int countRowsLate(Connection connection, String sql, int fetchSize) throws Exception {
    return within(
        200,
        () -> {
          try (PreparedStatement statement = connection.prepareStatement(sql)) {
            statement.setFetchSize(fetchSize);
            statement.execute();
            ResultSet rows = statement.getResultSet();
            advance(200);
            return Sql.count(rows);
          }
        });
  }

  void advance(long millis) {
    time.advance(ofMillis(millis));
  }

  void leave() {
    caller.cancel(null);
  }

  static Throwable failureOf(Future<?> work) {
    Throwable thrown = catchThrowable(() -> work.get(30, SECONDS));
    assertThat(thrown).isInstanceOf(ExecutionException.class);
    return thrown.getCause();
  }

  static boolean succeeds(Future<?> work) {
    return catchThrowable(() -> work.get(30, SECONDS)) == null;
  }

  static Verdict assertTimedOut(Throwable thrown, String scope) {
    assertThat(thrown).isInstanceOf(SQLTimeoutException.class);
    assertThat(Status.fromThrowable(thrown).getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    Verdict verdict = Verdict.from(thrown).orElseThrow();
    assertThat(verdict.method()).isEqualTo(scope);
    return verdict;
  }

  static void assertCancelled(Throwable thrown) {
    assertThat(thrown).isInstanceOf(SQLNonTransientException.class);
    assertThat(Status.fromThrowable(thrown).getCode()).isEqualTo(Status.Code.CANCELLED);
  }

  /** Polls state that offers no latch, such as a database's. */
  static void until(Callable<Boolean> condition) throws Exception {
    Deadline giveUp = Deadline.after(30, SECONDS);
    while (!condition.call()) {
      assertThat(giveUp.isExpired()).as("gave up waiting").isFalse();
      Thread.sleep(1);
    }
  }

  @Override
  public void afterEach(ExtensionContext context) {
    leave();
    threads.shutdownNow();
  }
}
