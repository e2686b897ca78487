package io.deadlinebudget.load.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.deadlinebudget.load.faults.Load.Ending;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;

/** Runs the faults on the library and on stock gRPC, prints both, and checks the library's run. */
public final class FaultRun {
  private static final Duration TIME_LIMIT = Duration.ofMinutes(10);
  private static final int COMPLETE_PERCENT = 99;
  private static final String STEERING = "deadline_budget";

  private FaultRun() {}

  /** Takes the path of the demo's jar. Exits with 1 if a check fails. */
  public static void main(String[] args) throws IOException, InterruptedException {
    if (args.length != 1 || !Files.isRegularFile(Path.of(args[0]))) {
      System.err.println("expected the path of demo.jar, but got " + List.of(args));
      System.exit(2);
    }
    new Timer(/* isDaemon= */ true).schedule(new OutOfTime(), TIME_LIMIT.toMillis());
    Path jar = Path.of(args[0]);
    Trial.Result library = trial(new Fleet(jar, /* stock= */ false), serviceConfig(STEERING));
    Trial.Result stock = trial(new Fleet(jar, /* stock= */ true), serviceConfig("round_robin"));
    print(library.phases(), stock.phases());
    System.exit(passes(library) ? 0 : 1);
  }

  /** The stock services run from the same jar, so they would find the library's policy too. */
  private static Path serviceConfig(String balancingPolicy) throws IOException {
    Path file = Files.createTempFile("service-config", ".json");
    file.toFile().deleteOnExit();
    try (InputStream json = FaultRun.class.getResourceAsStream("service-config.json")) {
      String text = new String(requireNonNull(json).readAllBytes(), UTF_8);
      Files.writeString(file, text.replace(STEERING, balancingPolicy));
    }
    return file;
  }

  private static Trial.Result trial(Fleet fleet, Path config)
      throws IOException, InterruptedException {
    try (fleet) {
      return new Trial(fleet, config).run();
    }
  }

  private static void print(List<Phase> library, List<Phase> stock) {
    System.out.printf(
        "%d calls a second with a deadline of %d ms; each pair is library / stock%n%n",
        Load.PER_SECOND, Load.DEADLINE.toMillis());
    System.out.println(
        "| Phase | Calls | Success, % | Complete cards, % | Slowest, ms"
            + " | Retries + hedges in orders | Tokens spent of allowed |");
    System.out.println("|---|---|---|---|---|---|---|");
    for (int i = 0; i < library.size(); i++) {
      Phase ours = library.get(i);
      Phase theirs = stock.get(i);
      System.out.printf(
          "| %s | %d / %d | %.1f / %.1f | %.1f / %.1f | %d / %d | %d + %d | %.0f of %.0f |%n",
          ours.name(),
          ours.calls().size(),
          theirs.calls().size(),
          ours.percent(Ending::succeeded),
          theirs.percent(Ending::succeeded),
          ours.percent(Ending::complete),
          theirs.percent(Ending::complete),
          ours.slowest().toMillis(),
          theirs.slowest().toMillis(),
          Phase.retries(ours.orders()),
          Phase.hedges(ours.orders()),
          Phase.spent(ours.orders()),
          ours.allowed(ours.orders()));
    }
    System.out.println();
  }

  private static boolean passes(Trial.Result result) {
    List<Phase> phases = result.phases();
    boolean inTime =
        check(
            "every call ends by its deadline plus " + Phase.SLACK.toMillis() + " ms",
            phases.stream().allMatch(Phase::endedInTime) && result.openHops() == 0);
    boolean withinBudget =
        check(
            "retries and hedges stay within the retry budget",
            phases.stream().allMatch(Phase::keptRetryBudgets)
                && phases.stream().anyMatch(phase -> Phase.spent(phase.orders()) > 0));
    boolean complete =
        check(
            "at least " + COMPLETE_PERCENT + "% of the cards are complete in every phase",
            phases.stream().allMatch(phase -> phase.percent(Ending::complete) >= COMPLETE_PERCENT));
    return inTime && withinBudget && complete;
  }

  private static boolean check(String claim, boolean holds) {
    System.out.println("faults: " + (holds ? "PASS " : "FAIL ") + claim);
    return holds;
  }

  /** Ends the load, and through the fleets' shutdown hooks the services. */
  private static final class OutOfTime extends TimerTask {
    @Override
    public void run() {
      System.err.println("faults: FAIL not done in " + TIME_LIMIT);
      System.exit(1);
    }
  }
}
