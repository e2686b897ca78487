package io.deadlinebudget.load;

import io.deadlinebudget.load.chain.Chain;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.cost.Benchmarks;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.report.Report;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Scenario;
import io.deadlinebudget.load.scenario.Scenario.Trial;
import io.deadlinebudget.load.scenario.Scenarios;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What {@code mvn -q -Pload} runs. A missed target is reported, and does not fail the command. */
@Command(name = "load-tests", description = "Measures the library beside its peers, on loopback.")
public final class Main implements Callable<Integer> {
  private static final String ALL = "all";
  private static final String COST = "cost";

  @Option(names = "--scenario", split = ",", description = "What to run; all by default.")
  private List<String> names = List.of(ALL);

  @Option(names = "--out", description = "The directory for the report.")
  private Path out = Path.of("target", "report");

  private final long start = System.nanoTime();

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Main()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    List<Scenario> scenarios;
    try {
      scenarios = select(names);
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage());
      return CommandLine.ExitCode.USAGE;
    }
    Files.createDirectories(out);
    if (!scenarios.isEmpty()) {
      progress("Warming up");
      run(List.of(Scenarios.WARM_UP), line -> {});
    }
    Results results = run(scenarios, this::progress);
    Costs costs =
        names.contains(ALL) || names.contains(COST) ? Benchmarks.run(this::progress) : null;
    System.out.println();
    System.out.print(Report.write(out, scenarios, results, costs));
    progress("The report is " + out.resolve("report.html").toAbsolutePath());
    return CommandLine.ExitCode.OK;
  }

  static List<Scenario> select(List<String> names) {
    List<String> known =
        Stream.concat(Scenarios.ALL.stream().map(Scenario::name), Stream.of(COST, ALL)).toList();
    for (String name : names) {
      if (!known.contains(name)) {
        throw new IllegalArgumentException(
            "scenario must be one of %s, but was \"%s\"".formatted(String.join(", ", known), name));
      }
    }
    return Scenarios.ALL.stream()
        .filter(scenario -> names.contains(ALL) || names.contains(scenario.name()))
        .toList();
  }

  static Results run(List<Scenario> scenarios, Consumer<String> progress)
      throws IOException, InterruptedException {
    Results results = new Results();
    int total = scenarios.stream().mapToInt(scenario -> scenario.trials().size()).sum();
    for (Scenario scenario : scenarios) {
      for (Trial trial : scenario.trials()) {
        Measurement measured = Chain.run(trial.contender(), trial.of().conditions(), trial.seed());
        results.add(trial, measured);
        progress.accept(
            "%d/%d %s | %s | seed %d | %s%s"
                .formatted(
                    results.all().size(),
                    total,
                    trial.of().label(),
                    trial.contender().name(),
                    trial.seed(),
                    scenario.columns().stream()
                        .map(metric -> metric.title() + " " + metric.format(measured.get(metric)))
                        .collect(Collectors.joining(", ")),
                    measured.lagged() ? " | GENERATOR LAGGED" : ""));
      }
    }
    return results;
  }

  private void progress(String line) {
    Duration spent = Duration.ofNanos(System.nanoTime() - start);
    System.out.printf("[%2d:%02d] %s%n", spent.toMinutes(), spent.toSecondsPart(), line);
  }
}
