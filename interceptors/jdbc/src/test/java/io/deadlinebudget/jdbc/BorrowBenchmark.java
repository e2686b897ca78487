package io.deadlinebudget.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.zaxxer.hikari.HikariDataSource;
import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.grpc.Deadline;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.sql.DataSource;

/**
 * Measures what the wrapper costs a request that borrows a connection and reads one row from
 * PostgreSQL. The contenders take short turns, so that they meet the same machine.
 */
public final class BorrowBenchmark {
  private static final int WARM_UP_TURNS = 8;
  private static final int MEASURED_TURNS = 9;
  private static final long TURN_MILLIS = 300;
  private static final DeadlineBudgets BUDGETS = DeadlineBudgets.builder("store").build();

  private BorrowBenchmark() {}

  public static void main(String[] args) throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (EmbeddedPostgres postgres =
            EmbeddedPostgres.builder().setServerConfig("listen_addresses", "localhost").start();
        HikariDataSource pool = new HikariDataSource()) {
      pool.setJdbcUrl(postgres.getJdbcUrl("postgres", "postgres"));
      Map<String, DataSource> contenders = new LinkedHashMap<>();
      contenders.put("HikariCP alone", pool);
      contenders.put("wrapped", BudgetDataSource.wrap(pool));
      contenders.put(
          "wrapped, on the caller's thread",
          BudgetDataSource.builder(pool).borrowInBackground(false).build());
      for (int callers : new int[] {1, 8, 32}) {
        compare(contenders, callers, threads);
      }
    } finally {
      threads.shutdown();
    }
  }

  private static void compare(
      Map<String, DataSource> contenders, int callers, ExecutorService threads) throws Exception {
    Map<String, List<Long>> rates = new LinkedHashMap<>();
    for (int turn = 0; turn < WARM_UP_TURNS + MEASURED_TURNS; turn++) {
      for (Map.Entry<String, DataSource> contender : contenders.entrySet()) {
        long rate = requestsPerSecond(contender.getValue(), callers, threads);
        if (turn >= WARM_UP_TURNS) {
          rates.computeIfAbsent(contender.getKey(), unused -> new ArrayList<>()).add(rate);
        }
      }
    }
    rates.forEach(
        (name, turns) -> {
          Collections.sort(turns);
          System.out.printf(
              "%2d callers, %-32s %,7d requests a second (%,d to %,d)%n",
              callers, name, turns.get(MEASURED_TURNS / 2), turns.get(0), Collections.max(turns));
        });
  }

  private static long requestsPerSecond(DataSource database, int callers, ExecutorService threads)
      throws Exception {
    Deadline end = Deadline.after(TURN_MILLIS, MILLISECONDS);
    Callable<Long> caller =
        () -> {
          long requests = 0;
          while (!end.isExpired()) {
            try (Budget.Scope request = BUDGETS.open("request", Duration.ofSeconds(5))) {
              requests += Sql.number(database, "SELECT 1");
            }
          }
          return requests;
        };
    long total = 0;
    for (Future<Long> requests : threads.invokeAll(Collections.nCopies(callers, caller))) {
      total += requests.get();
    }
    return total * 1000 / TURN_MILLIS;
  }
}
