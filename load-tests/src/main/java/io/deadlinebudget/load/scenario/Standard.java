package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import java.time.Duration;

/**
 * The chain of three layers whose leaf has eight workers and calls of 20 ms: 400 calls a second.
 */
final class Standard {
  static final Pool POOL = Pool.blocking(8);
  static final Work WORK = Work.millis(20, 0.5);
  static final Duration DEADLINE = Duration.ofMillis(300);

  private Standard() {}

  /** Returns traffic at a multiple of the capacity. */
  static Flow flow(String name, double load, Work work, Duration deadline) {
    return Flow.of(name, Arrivals.perSecond(load * POOL.capacity(work)), work, deadline);
  }

  static Conditions chain(double load) {
    return chain(flow("calls", load, WORK, DEADLINE));
  }

  /** Returns the chain with three seconds to settle, and ten that are measured. */
  static Conditions chain(Flow... flows) {
    return Conditions.of(flows).withLayers(3).with(POOL).lasting(3, 10);
  }
}
