package io.deadlinebudget.load.cost;

import io.deadlinebudget.load.cost.Costs.Fork;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs the benchmarks. Stacks take turns, so that a slow spell of the machine hits them alike. */
public final class Benchmarks {
  private static final String BYTES = "bytes";
  private static final String LOCKS = "locks";

  /** The parts that can be run alone. */
  public static final List<String> PARTS =
      Stream.concat(Stream.of(BYTES, LOCKS), Stream.of(Duel.values()).map(Duel::id)).toList();

  /** What the JIT elides of gRPC's own garbage differs from one JVM to the next. */
  private static final int ROUNDS = 3;

  private static final int ITERATION_MILLIS = 200;

  /** Short, so that a whole round sees the machine in one state. */
  private static final TimeValue TURN = TimeValue.milliseconds(50);

  /** The stacks whose bytes are counted. The others are there for a duel or a count of waits. */
  private static final Set<Stack> WEIGHED =
      EnumSet.complementOf(EnumSet.of(Stack.FIXED_LIMIT, Stack.ROUND_ROBIN, Stack.STEERING));

  /** The stacks whose target is a close one get every round, and the others the first only. */
  private static final Set<Stack> JUDGED =
      EnumSet.of(Stack.PLAIN, Stack.DEADLINES, Stack.RETRY_WRAPPER, Stack.ADMISSION);

  private Benchmarks() {}

  /**
   * Measures some {@link #PARTS}, and takes the others from {@code earlier}. All of them take about
   * four minutes. It tells {@code progress} of each step.
   */
  public static Costs run(List<String> parts, Costs earlier, Consumer<String> progress)
      throws RunnerException, IOException, InterruptedException, ExecutionException {
    List<Fork> forks = parts.contains(BYTES) ? forks(progress) : earlier.forks();
    Map<Duel, Turns> duels = new TreeMap<>(earlier.duels());
    for (Duel duel : Duel.values()) {
      if (parts.contains(duel.id())) {
        progress.accept(duel.title());
        duels.put(duel, turns(duel));
      }
    }
    Map<Stack, Long> lockWaits = new TreeMap<>(earlier.lockWaits());
    if (parts.contains(LOCKS)) {
      progress.accept("Waits for locks");
      // The fixed limit shows that the count does see a shared lock where there is one.
      for (Stack stack : List.of(Stack.DEADLINES_AND_RETRIES, Stack.ADMISSION, Stack.FIXED_LIMIT)) {
        lockWaits.put(stack, LockWaits.count(stack));
      }
    }
    return new Costs(forks, duels, lockWaits);
  }

  private static List<Fork> forks(Consumer<String> progress) throws RunnerException {
    List<Fork> forks = new ArrayList<>();
    for (int round = 0; round < ROUNDS; round++) {
      for (Stack stack : round == 0 ? WEIGHED : JUDGED) {
        forks.add(
            fork(
                options(CallBenchmark.class).param("stack", stack.name()),
                stack,
                Costs.SINGLE,
                progress));
      }
    }
    for (int scale : List.of(1, 10)) {
      ChainedOptionsBuilder options = options(ScaleBenchmark.class).param("scale", "" + scale);
      forks.add(fork(options, Stack.DEADLINES_AND_RETRIES, scale, progress));
    }
    return forks;
  }

  private static Turns turns(Duel duel) throws RunnerException {
    ChainedOptionsBuilder options =
        options(DuelBenchmark.class)
            .param("duel", duel.name())
            .warmupTime(TURN)
            .measurementTime(TURN)
            .warmupIterations(Turns.IN_A_ROUND * duel.rounds() / 3)
            .measurementIterations(Turns.IN_A_ROUND * duel.rounds());
    return Turns.of(
        iterations(options).stream().map(i -> 1e9 / i.getPrimaryResult().getScore()).toList());
  }

  private static Fork fork(
      ChainedOptionsBuilder options, Stack stack, int scale, Consumer<String> progress)
      throws RunnerException {
    List<IterationResult> iterations = iterations(options.addProfiler(GCProfiler.class));
    double bytes =
        Samples.median(
            iterations.stream()
                .map(iteration -> iteration.getSecondaryResults().get("gc.alloc.rate.norm"))
                .mapToDouble(result -> result == null ? Double.NaN : result.getScore()));
    String where = scale == Costs.SINGLE ? "" : ", scale " + scale;
    progress.accept("%s%s: %.0f B".formatted(stack.title(), where, bytes));
    return new Fork(stack, scale, bytes);
  }

  private static ChainedOptionsBuilder options(Class<?> benchmark) {
    return new OptionsBuilder()
        .include(benchmark.getName())
        .mode(Mode.AverageTime)
        .timeUnit(TimeUnit.NANOSECONDS)
        .forks(1)
        // A heap that is small and touched beforehand keeps page faults out of short runs.
        .jvmArgs("-Xms256m", "-Xmx256m", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch")
        // On two cores the JIT is still removing garbage after three seconds.
        .warmupIterations(25)
        .warmupTime(TimeValue.milliseconds(ITERATION_MILLIS))
        .measurementIterations(5)
        .measurementTime(TimeValue.milliseconds(ITERATION_MILLIS))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  private static List<IterationResult> iterations(ChainedOptionsBuilder options)
      throws RunnerException {
    return List.copyOf(
        new Runner(options.build()).runSingle().getAggregatedResult().getIterationResults());
  }
}
