package io.deadlinebudget.load.verdicts;

import com.zaxxer.hikari.HikariDataSource;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What {@code load-tests/verdicts} runs. It starts a PostgreSQL of its own. */
@Command(name = "verdicts", description = "Counts the right answers to a hung query, on loopback.")
public final class VerdictRun implements Callable<Integer> {
  private static final int CLIENTS = 8;
  private static final Duration DEADLINE = Duration.ofMillis(300);
  private static final int HEALTHY_WARM_UP_CALLS = 2_000;
  private static final int HUNG_WARM_UP_CALLS = 3;

  @Option(names = "--calls", description = "Calls of each client; ${DEFAULT-VALUE} by default.")
  private int calls = 45;

  @Option(names = "--reaction", split = ",", description = "Of ${COMPLETION-CANDIDATES}.")
  private List<Reaction> reactions = List.of(Reaction.values());

  @Option(names = "--busy", split = ",", description = "Cores to keep busy; 0,1 by default.")
  private List<Integer> busyCores = List.of(0, 1);

  @Option(
      names = "--early",
      arity = "1",
      split = ",",
      description = "Early answers; true,false by default.")
  private List<Boolean> early = List.of(true, false);

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new VerdictRun()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    try (EmbeddedPostgres postgres = EmbeddedPostgres.start();
        HikariDataSource pool = new HikariDataSource()) {
      pool.setJdbcUrl(postgres.getJdbcUrl("postgres", "postgres"));
      // A client's next call may come while the last one is still being rolled back.
      pool.setMaximumPoolSize(2 * CLIENTS);
      try (HungChain chain = new HungChain(pool, Reaction.FAILS, true)) {
        IntStream.range(0, HEALTHY_WARM_UP_CALLS).forEach(unused -> chain.warmUp());
      }
      System.out.println("| The store's handler | Busy cores | Early answer | Right answers |");
      System.out.println("|---|---|---|---|");
      for (Reaction reaction : reactions) {
        for (int busy : busyCores) {
          for (boolean answersEarly : early) {
            int right = measure(pool, reaction, busy, answersEarly);
            int all = CLIENTS * calls;
            System.out.printf(
                "| %s | %d | %s | %d of %d, %.1f%% |%n",
                reaction, busy, answersEarly ? "on" : "off", right, all, 100.0 * right / all);
          }
        }
      }
    }
    return CommandLine.ExitCode.OK;
  }

  private int measure(DataSource pool, Reaction reaction, int busy, boolean answersEarly)
      throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (HungChain chain = new HungChain(pool, reaction, answersEarly)) {
      chain.warmUp();
      countRight(chain, threads, HUNG_WARM_UP_CALLS);
      IntStream.range(0, busy).forEach(unused -> threads.execute(VerdictRun::spin));
      return countRight(chain, threads, calls);
    } finally {
      threads.shutdownNow();
    }
  }

  /** The clients start together, so all of their queries are cancelled at about the same time. */
  private static int countRight(HungChain chain, ExecutorService threads, int calls)
      throws Exception {
    Callable<Integer> client =
        () -> IntStream.range(0, calls).map(unused -> chain.answersRightly(DEADLINE) ? 1 : 0).sum();
    int right = 0;
    for (Future<Integer> count : threads.invokeAll(Collections.nCopies(CLIENTS, client))) {
      right += count.get();
    }
    return right;
  }

  private static void spin() {
    while (!Thread.currentThread().isInterrupted()) {
      Thread.onSpinWait();
    }
  }
}
