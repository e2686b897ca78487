package io.deadlinebudget.load;

import static java.util.stream.Collectors.joining;

import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.cost.Benchmarks;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.report.Json;
import io.deadlinebudget.load.report.Report;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Runner;
import io.deadlinebudget.load.scenario.Scenarios;
import io.deadlinebudget.load.scenario.Selection;
import io.deadlinebudget.load.scenario.Trial;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What {@code mvn -q -Pload} runs. A missed target is reported, and does not fail the command. */
@Command(name = "load-tests", description = "Measures the library beside its peers, on loopback.")
public final class Main implements Callable<Integer> {
  @Option(
      names = "--scenario",
      split = ",",
      description = "What to run: default, quick, all, or a scenario's name.")
  private List<String> scenarios = List.of(Selection.DEFAULT);

  @Option(names = "--row", split = ",", description = "Only these rows: ids, or their first words.")
  private List<String> rows = new ArrayList<>();

  @Option(names = "--contender", split = ",", description = "Only these contenders.")
  private List<String> contenders = new ArrayList<>();

  @Option(names = "--seed", split = ",", description = "Seeds in place of the recorded ones.")
  private List<Integer> seeds = new ArrayList<>();

  @Option(names = "--seconds", description = "The longest that a run is measured.")
  private double seconds = Double.POSITIVE_INFINITY;

  @Option(names = "--warm-up", description = "Seconds for the JIT; ${DEFAULT-VALUE} by default.")
  private double warmUpSeconds = 4;

  @Option(names = "--add", description = "Keeps the results that the report already has.")
  private boolean add;

  @Option(names = "--list", description = "Lists the runs, and makes none.")
  private boolean list;

  @Option(names = "--out", description = "The directory for the report.")
  private Path out = Path.of("target", "report");

  private final long start = System.nanoTime();
  private int finished;

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Main()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    Selection selection = new Selection(scenarios, rows, contenders, seeds, seconds);
    try {
      selection.validate();
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage());
      return CommandLine.ExitCode.USAGE;
    }
    List<Trial> trials = selection.trials();
    if (list) {
      trials.stream().map(Main::name).forEach(System.out::println);
      selection.costParts().forEach(System.out::println);
      return CommandLine.ExitCode.OK;
    }

    Files.createDirectories(out);
    Json earlier = add ? Json.read(out) : Json.EMPTY;
    Results results = earlier.results();
    if (!trials.isEmpty()) {
      progress("Warming up");
      Runner.warmUp(trials, warmUpSeconds);
    }
    // The report is written after each part, so that it can be read, and kept, before the end.
    for (boolean scoreboard : List.of(true, false)) {
      List<Trial> part = trials.stream().filter(t -> t.onScoreboard() == scoreboard).toList();
      try {
        Runner.run(part, (trial, measured) -> record(results, trial, measured, trials.size()));
      } finally {
        Report.write(out, Scenarios.ALL, results, earlier.costs());
      }
      if (scoreboard && !part.isEmpty()) {
        progress("The scoreboard is done, and in " + out.toAbsolutePath());
      }
    }
    Costs costs = Benchmarks.run(selection.costParts(), earlier.costs(), this::progress);
    System.out.println();
    System.out.print(Report.write(out, Scenarios.ALL, results, costs));
    progress("The report is " + out.resolve("report.html").toAbsolutePath());
    return CommandLine.ExitCode.OK;
  }

  private void record(Results results, Trial trial, Measurement measured, int total) {
    results.put(Results.Key.of(trial), measured);
    progress("%d/%d %s | %s".formatted(++finished, total, name(trial), summary(measured)));
  }

  private static String name(Trial trial) {
    return "%s | %s | seed %d".formatted(trial.row().id(), trial.contender().id(), trial.seed());
  }

  private static String summary(Measurement measured) {
    return Stream.of(Metric.SUCCESS, Metric.BACKEND_CALLS, Metric.LAG, Metric.CPU)
            .map(metric -> metric.title() + " " + metric.format(measured.get(metric)))
            .collect(joining(", "))
        + (measured.lagged() ? " | GENERATOR LAGGED" : "");
  }

  private void progress(String line) {
    Duration spent = Duration.ofNanos(System.nanoTime() - start);
    System.out.printf("[%2d:%02d] %s%n", spent.toMinutes(), spent.toSecondsPart(), line);
  }
}
