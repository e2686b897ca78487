package io.deadlinebudget.check;

import io.deadlinebudget.check.Service.Handler;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Counts the most calls that one request can cause, if every attempt is used.
 *
 * <p>The downward retry stop counts. The upward one does not, because a service may fail for a
 * reason of its own after its callee's last attempt has succeeded. Nor does the retry budget, which
 * a single request rarely empties.
 */
final class CallCounts {
  private static final int MOST_STEPS = 10_000;
  private static final int MOST_LEVELS = 200;

  /** How many requests reach a hop: as first attempts, and marked as retries or made for those. */
  private record Load(double first, double retried) {}

  private final Topology topology;
  private final Map<String, Double> counts = new LinkedHashMap<>();
  private final List<String> callers = new ArrayList<>();
  private int steps;

  private CallCounts(Topology topology) {
    this.topology = topology;
  }

  /**
   * Returns the count for each method, and for each scope with nothing in it.
   *
   * @throws IllegalArgumentException if the calls form a cycle, or are too many to draw
   */
  static Map<String, Long> of(Topology topology, Handler entry) {
    CallCounts counter = new CallCounts(topology);
    counter.serve(entry, new Load(1, 0), 0);
    Map<String, Long> whole = new LinkedHashMap<>();
    counter.counts.forEach((name, count) -> whole.put(name, count.longValue()));
    return whole;
  }

  private void serve(Handler handler, Load load, int level) {
    Service service = handler.service();
    String name = service.name + " " + handler.name();
    if (callers.contains(name)) {
      throw new IllegalArgumentException(
          "the calls in %s form a cycle, which has no worst case: %s -> %s; leave one call out"
              .formatted(service.file, String.join(" -> ", callers), name));
    }
    callers.add(name);
    boolean stops = service.policy.downwardRetryStop().orElse(true);
    Load served = stops ? load : new Load(load.first + load.retried, 0);
    handler.calls().ifPresent(calls -> count(service, calls, served, level));
    callers.remove(name);
  }

  private void count(Service service, Step step, Load load, int level) {
    if (++steps > MOST_STEPS || level > MOST_LEVELS) {
      throw new IllegalArgumentException(
          "%s is past the limit of %d steps or %d levels for one request"
              .formatted(callers.get(0), MOST_STEPS, MOST_LEVELS));
    }
    if (step.kind() == Step.Kind.CALL) {
      Call call = topology.call(service, step.name());
      Load sent = new Load(load.first, load.retried + load.first * (call.maxAttempts() - 1));
      add(step.name(), sent);
      call.callee().ifPresent(callee -> serve(callee, sent, level + 1));
    } else if (step.kind() == Step.Kind.SCOPE && step.parts().isEmpty()) {
      add(service.name + " " + step.name(), load);
    }
    step.parts().forEach(part -> count(service, part, load, level + 1));
  }

  private void add(String name, Load load) {
    counts.merge(name, load.first + load.retried, Double::sum);
  }
}
