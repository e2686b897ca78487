package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.policy.Priority;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which priorities have called lately, and with what budget. Any thread may call it, and few calls
 * write to it.
 */
final class Priorities {
  /** What {@link #budgetAbove} returns if no higher priority has called. */
  static final long NONE = Long.MAX_VALUE;

  private static final long MEMORY = SECONDS.toNanos(5);
  private static final long REFRESH = SECONDS.toNanos(1);

  private record Seen(long at, long budget) {}

  private final Map<Priority, Seen> latest = new ConcurrentHashMap<>();

  void arrived(Priority priority, long budget, long now) {
    Seen seen = latest.get(priority);
    if (seen == null || now - seen.at > REFRESH) {
      // One call that happens to be short of time must not speak for its whole priority.
      long usual = seen != null && now - seen.at < MEMORY ? seen.budget : budget;
      latest.put(priority, new Seen(now, (3 * usual + budget) / 4));
    }
  }

  /** Returns the shortest budget among the priorities that outrank this one. */
  long budgetAbove(Priority priority, long now) {
    long shortest = NONE;
    for (Map.Entry<Priority, Seen> other : latest.entrySet()) {
      Seen seen = other.getValue();
      if (other.getKey().compareTo(priority) < 0 && now - seen.at < MEMORY) {
        shortest = Math.min(shortest, seen.budget);
      }
    }
    return shortest;
  }
}
