package io.deadlinebudget.load.scenario;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toList;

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
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;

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

  /** Runs that start together, and take up their room until the last has ended. */
  private record Heat(List<Trial> trials) {
    int weight() {
      return (int) Math.min(ROOM, trials.stream().mapToDouble(trial -> trial.row().weight()).sum());
    }

    /** Returns how long it lasts if others can run beside it, and otherwise 0. */
    double lightSeconds() {
      return weight() < ROOM ? trials.get(0).row().conditions().seconds() : 0;
    }
  }

  private record Done(Heat heat, List<Measurement> measured) {}

  private Runner() {}

  /** Makes the runs, and tells {@code done} of each on the calling thread. */
  public static void run(List<Trial> trials, BiConsumer<Trial, Measurement> done)
      throws InterruptedException, ExecutionException {
    ExecutorService threads = Executors.newCachedThreadPool();
    CompletionService<Done> running = new ExecutorCompletionService<>(threads);
    List<Heat> waiting = heats(trials);
    int free = ROOM;
    try {
      for (int unfinished = waiting.size(); unfinished > 0; unfinished--) {
        for (Iterator<Heat> next = waiting.iterator(); next.hasNext(); ) {
          Heat heat = next.next();
          if (heat.weight() <= free) {
            next.remove();
            free -= heat.weight();
            var unused = running.submit(() -> run(heat, threads));
          }
        }
        Done ended = running.take().get();
        free += ended.heat().weight();
        for (int i = 0; i < ended.measured().size(); i++) {
          done.accept(ended.heat().trials().get(i), ended.measured().get(i));
        }
      }
    } finally {
      threads.shutdownNow();
    }
  }

  private static Done run(Heat heat, ExecutorService threads)
      throws InterruptedException, ExecutionException {
    List<Future<Measurement>> runs = new ArrayList<>();
    for (Trial trial : heat.trials()) {
      runs.add(
          threads.submit(
              () -> Chain.run(trial.contender(), trial.row().conditions(), trial.seed())));
    }
    List<Measurement> measured = new ArrayList<>();
    for (Future<Measurement> run : runs) {
      measured.add(run.get());
    }
    return new Done(heat, measured);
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

  /** Puts the longest of the light heats first, so that shorter ones fill the room beside them. */
  private static List<Heat> heats(List<Trial> trials) {
    return trials.stream()
        .collect(groupingBy(Runner::heatName, LinkedHashMap::new, toList()))
        .values()
        .stream()
        .map(Heat::new)
        .sorted(Comparator.comparingDouble(Heat::lightSeconds).reversed())
        .collect(toCollection(ArrayList::new));
  }

  private static Results.Key heatName(Trial trial) {
    boolean together = trial.row().plan() == Row.Plan.SIDE_BY_SIDE;
    return new Results.Key(trial.row().id(), together ? "" : trial.contender().id(), trial.seed());
  }
}
