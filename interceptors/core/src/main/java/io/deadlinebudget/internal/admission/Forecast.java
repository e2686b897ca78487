package io.deadlinebudget.internal.admission;

/**
 * Estimates which calls a limit would shed, on a server that runs them all. Each call's work goes
 * into a model queue that drains in real time. Not thread-safe.
 */
final class Forecast {
  /** A call is picked if those that outrank it use nearly all of the capacity. */
  private static final double NEARLY_ALL = 0.9;

  private final Demand demand = new Demand();
  private double backlog;
  private long drainedAt;

  /** Takes a call that needs the whole bottleneck for {@code cost} nanoseconds. */
  boolean wouldShed(Ticket ticket, double cost, long now) {
    backlog = backlog == 0 ? 0 : Math.max(0, backlog - (double) (now - drainedAt));
    drainedAt = now;
    double rank = demand.arrived(ticket, now);
    if (backlog > (double) ticket.remaining(now)
        && rank > 0
        && demand.callsUpTo(ticket.priority(), rank) * cost > NEARLY_ALL * demand.span(now)) {
      return true;
    }
    backlog += cost;
    demand.granted();
    return false;
  }
}
