package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Chain;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Policy;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.function.ToDoubleFunction;

/**
 * Makes runs, and the light ones side by side, since they mostly wait for timers. Each run reports
 * how late its generator was, which shows whether its neighbours disturbed it.
 */
public final class Runner {
  /**
   * The weight of all the runs that go on at once, which keeps two cores about 60% busy. A heavier
   * run goes alone.
   */
  private static final int ROOM = 1600;

  private record Done(Trial trial, Measurement measured) {}

  private Runner() {}

  /** Makes the runs, and tells {@code done} of each on the calling thread. */
  public static void run(List<Trial> trials, BiConsumer<Trial, Measurement> done)
      throws InterruptedException, ExecutionException {
    ExecutorService threads = Executors.newCachedThreadPool();
    CompletionService<Done> runs = new ExecutorCompletionService<>(threads);
    Queue<Trial> waiting = new ArrayDeque<>(inOrder(trials));
    int free = ROOM;
    try {
      for (int finished = 0; finished < trials.size(); finished++) {
        while (!waiting.isEmpty() && weight(waiting.element()) <= free) {
          Trial trial = waiting.remove();
          free -= weight(trial);
          var unused =
              runs.submit(
                  () ->
                      new Done(
                          trial,
                          Chain.run(trial.contender(), trial.row().conditions(), trial.seed())));
        }
        Done run = runs.take().get();
        free += weight(run.trial());
        done.accept(run.trial(), run.measured());
      }
    } finally {
      threads.shutdownNow();
    }
  }

  /** Puts each contender through errors and an overload, so that the JIT has compiled its paths. */
  public static void warmUp(List<Trial> trials, double seconds)
      throws InterruptedException, ExecutionException {
    List<Contender> contenders = trials.stream().map(Trial::contender).distinct().toList();
    double rate = ROOM / 2.0 / contenders.size();
    double busyWorkers = 4;
    Work overloading = Work.millis(1e3 * busyWorkers / rate, 0.5);
    Conditions busy =
        Conditions.of(
                Flow.of("calls", Arrivals.perSecond(rate), overloading, Duration.ofMillis(300)))
            .withLayers(2)
            .withFleet(2, 1)
            .with(Pool.blocking(1))
            .with(Fault.errors(0.2))
            .with(Policy.retries(2, 5))
            .lasting(0, seconds);
    // The weight is left out, so that all of them start at once.
    Row row = Row.of("warm-up", "Warm-up", busy).amplified(0);
    run(contenders.stream().map(one -> new Trial(row, one, 0)).toList(), (trial, measured) -> {});
  }

  /** Starts the longest of the light runs first, so that shorter ones fill the room beside them. */
  private static List<Trial> inOrder(List<Trial> trials) {
    ToDoubleFunction<Trial> lightSeconds =
        trial -> weight(trial) < ROOM ? trial.row().conditions().seconds() : 0;
    return trials.stream().sorted(Comparator.comparingDouble(lightSeconds).reversed()).toList();
  }

  private static int weight(Trial trial) {
    return (int) Math.min(ROOM, trial.row().weight());
  }
}
