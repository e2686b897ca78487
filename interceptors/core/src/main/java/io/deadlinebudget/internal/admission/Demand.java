package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.policy.Priority;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;

/**
 * The latest calls to ask for a permit, by priority and caller, beside the permits that were given
 * meanwhile. It knows a bounded number of callers, since it forgets each with its last call. Not
 * thread-safe.
 */
final class Demand {
  static final int COHORTS = 128;
  private static final int MOST_CALLS = 512;
  private static final int FEWEST_CALLS = 64;
  private static final long MEMORY = SECONDS.toNanos(1);

  /** The calls of one caller at one priority. */
  private record Flow(Priority priority, Object caller) {}

  private static final class Count {
    final Flow flow;
    int calls;

    Count(Flow flow) {
      this.flow = flow;
    }
  }

  private record Call(Count count, long at, long grantsBefore) {}

  private final Queue<Call> calls = new ArrayDeque<>();
  private final Map<Flow, Count> counts = new HashMap<>();
  private long grants;

  /**
   * Notes a call, and returns its rank within its priority; the highest is shed first. It is zero
   * if the caller asks for no more than its fair share. Otherwise it is how many of the caller's
   * calls are in better cohorts, so that any cut-off serves equally many calls of each such caller,
   * and the same cohorts each time.
   */
  double arrived(Ticket ticket, long now) {
    while (calls.size() >= MOST_CALLS
        || (calls.size() >= FEWEST_CALLS && now - calls.element().at > MEMORY)) {
      Count oldest = calls.remove().count;
      if (--oldest.calls == 0) {
        counts.remove(oldest.flow);
      }
    }
    Count count = counts.computeIfAbsent(new Flow(ticket.priority(), ticket.caller()), Count::new);
    count.calls++;
    calls.add(new Call(count, now, grants));
    return loadUpTo(ticket.priority(), count.calls) <= 1
        ? 0
        : count.calls * (ticket.cohort() + 0.5) / COHORTS;
  }

  void granted() {
    grants++;
  }

  long grantsSince(long before) {
    return grants - before;
  }

  /** Returns whether more calls have lately come than got a permit, by more than chance. */
  boolean exceedsSupply() {
    return calls.size() - supply() > Math.sqrt(calls.size());
  }

  /**
   * Returns the calls that come before that priority and rank, over the permits that were given.
   */
  double loadUpTo(Priority priority, double rank) {
    return callsUpTo(priority, rank) / Math.max(1, supply());
  }

  /** Returns whether most of the calls have a lower priority than this. */
  boolean isMostlyBelow(Priority priority) {
    return 2 * callsUpTo(priority, MOST_CALLS) < calls.size();
  }

  /** Returns the time over which it knows the calls. */
  long span(long now) {
    return calls.isEmpty() ? 0 : now - calls.element().at;
  }

  /** Counts the calls of higher priorities, and those of this one up to that rank. */
  double callsUpTo(Priority priority, double rank) {
    double ahead = 0;
    for (Count count : counts.values()) {
      int order = count.flow.priority.compareTo(priority);
      ahead += order < 0 ? count.calls : order == 0 ? Math.min(count.calls, rank) : 0;
    }
    return ahead;
  }

  /** Returns how many permits were given during the span. */
  long supply() {
    return calls.isEmpty() ? 0 : grants - calls.element().grantsBefore;
  }
}
