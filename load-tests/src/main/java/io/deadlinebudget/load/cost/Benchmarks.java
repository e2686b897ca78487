package io.deadlinebudget.load.cost;

import io.deadlinebudget.load.cost.Costs.Fork;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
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
  /** What the JIT elides of gRPC's own garbage differs from one JVM to the next. */
  private static final int ROUNDS = 5;

  private static final int ITERATION_MILLIS = 200;

  /** Short, so that a whole round sees the machine in one state. */
  private static final TimeValue TURN = TimeValue.milliseconds(50);

  /** The stacks whose target is a close one get every round, and the others the first only. */
  private static final Set<Stack> JUDGED = EnumSet.of(Stack.PLAIN, Stack.DEADLINES);

  private Benchmarks() {}

  /** Takes about four minutes, and tells {@code progress} of each step. */
  public static Costs run(Consumer<String> progress)
      throws RunnerException, IOException, InterruptedException, ExecutionException {
    List<Fork> forks = new ArrayList<>();
    for (int round = 0; round < ROUNDS; round++) {
      for (Stack stack : round == 0 ? EnumSet.allOf(Stack.class) : JUDGED) {
        forks.add(fork(options(CallBenchmark.class), stack, Costs.SINGLE, progress));
      }
    }
    for (int scale : List.of(1, 10)) {
      ChainedOptionsBuilder options = options(ScaleBenchmark.class).param("scale", "" + scale);
      forks.add(fork(options, Stack.DEADLINES_AND_RETRIES, scale, progress));
    }

    Map<Duel, Turns> duels = new EnumMap<>(Duel.class);
    for (Duel duel : Duel.values()) {
      progress.accept(duel.title());
      duels.put(duel, turns(duel));
    }

    progress.accept("Waits for locks");
    int callsEach = 50_000;
    return new Costs(
        forks,
        duels,
        Math.toIntExact(LockWaits.count(Stack.DEADLINES_AND_RETRIES, callsEach)),
        Math.toIntExact(LockWaits.count(Stack.ADMISSION, callsEach)));
  }

  private static Turns turns(Duel duel) throws RunnerException {
    int rounds = duel == Duel.NETTY ? 180 : 75;
    ChainedOptionsBuilder options =
        options(DuelBenchmark.class)
            .param("duel", duel.name())
            .warmupTime(TURN)
            .measurementTime(TURN)
            .warmupIterations(Turns.IN_A_ROUND * rounds / 3)
            .measurementIterations(Turns.IN_A_ROUND * rounds);
    return Turns.of(
        iterations(options).stream().map(i -> 1e9 / i.getPrimaryResult().getScore()).toList());
  }

  private static Fork fork(
      ChainedOptionsBuilder options, Stack stack, int scale, Consumer<String> progress)
      throws RunnerException {
    List<IterationResult> iterations =
        iterations(options.param("stack", stack.name()).addProfiler(GCProfiler.class));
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
