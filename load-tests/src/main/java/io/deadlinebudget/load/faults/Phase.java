package io.deadlinebudget.load.faults;

import io.deadlinebudget.load.faults.Load.Ending;
import io.deadlinebudget.policy.RetryBudget;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/** The calls sent in one phase, and how the metrics of the two calling services grew in it. */
record Phase(String name, Duration length, List<Ending> calls, Metrics gateway, Metrics orders) {
  /** Deadline and slack add up to the bound of a bucket in the services' histograms. */
  static final Duration SLACK = Duration.ofMillis(200);

  private static final Duration LATEST = Load.DEADLINE.plus(SLACK);
  private static final RetryBudget BUDGET = RetryBudget.defaults();
  private static final String HOPS = "deadline_budget_hop_duration_seconds";

  double percent(Predicate<Ending> kind) {
    return 100.0 * calls.stream().filter(kind).count() / calls.size();
  }

  Duration slowest() {
    return calls.stream().map(Ending::took).max(Duration::compareTo).orElseThrow();
  }

  /** Returns whether the caller, and every hop in gateway and orders, was done in time. */
  boolean endedInTime() {
    return slowest().compareTo(LATEST) <= 0 && lateHops(gateway) + lateHops(orders) == 0;
  }

  boolean keptRetryBudgets() {
    return spent(gateway) <= allowed(gateway) && spent(orders) <= allowed(orders);
  }

  /** Prices each allowed retry alike: the metrics do not tell which were free or cost extra. */
  static double spent(Metrics service) {
    return retries(service) * BUDGET.retryCost() + hedges(service) * BUDGET.hedgeCost();
  }

  /** Returns the least that the budget allows: its base capacity, and what the phase earned. */
  double allowed(Metrics service) {
    long successes = service.count(HOPS + "_count", "budget_hop=outbound", "grpc_status=OK");
    return BUDGET.capacity()
        + successes * BUDGET.tokensPerSuccess()
        + length.toMillis() / 1e3 * BUDGET.tokensPerSecond();
  }

  static long retries(Metrics service) {
    return furtherAttempts(service, "budget_hedge=false");
  }

  static long hedges(Metrics service) {
    return furtherAttempts(service, "budget_hedge=true");
  }

  /** Returns the hops that have started and not ended. */
  static long openHops(Metrics service) {
    return service.count("deadline_budget_hop_granted_seconds_count")
        - service.count(HOPS + "_count");
  }

  private static long furtherAttempts(Metrics service, String kind) {
    return service.count("deadline_budget_retry_decisions_total", "budget_reason=allowed", kind);
  }

  private static long lateHops(Metrics service) {
    return service.count(HOPS + "_bucket", "le=60.0")
        - service.count(HOPS + "_bucket", "le=" + LATEST.toMillis() / 1e3);
  }
}
