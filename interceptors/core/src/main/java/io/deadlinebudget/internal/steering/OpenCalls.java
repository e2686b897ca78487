package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.SECONDS;

/**
 * Counts a replica's open unary attempts, and lets it give up a turn to a replica that has fewer,
 * which evens out queues. Only a few turns may go that way, or a replica that is quick to give
 * errors would be flooded. Not thread-safe: the lock of its {@link Steering} guards it.
 */
final class OpenCalls {
  /** If all but one give up one turn in so many, that one stays below 1.2 times its share. */
  private static final int TURNS_PER_YIELD = 7;

  /** Queues build up in bursts, so a few yields may be saved for one. */
  private static final int MOST_SAVED_YIELDS = 4;

  /** Only calls of this period and the previous one count: older ones are long polls, or lost. */
  private static final long PERIOD = SECONDS.toNanos(1);

  private long periodStart;
  private int ofThisPeriod;
  private int ofPreviousPeriod;
  private int savedTurns = MOST_SAVED_YIELDS * TURNS_PER_YIELD;

  OpenCalls(long now) {
    periodStart = now;
  }

  /** Adds {@code change} to the open calls that were sent at {@code sentAt}. */
  void add(int change, long sentAt) {
    advanceTo(sentAt);
    if (sentAt - periodStart >= 0) {
      ofThisPeriod += change;
    } else if (sentAt - periodStart >= -PERIOD) {
      ofPreviousPeriod += change;
    }
  }

  /** Counts a turn, and returns whether it goes to the replica that has {@code next} instead. */
  boolean yieldsTo(OpenCalls next, long now) {
    savedTurns = Math.min(MOST_SAVED_YIELDS * TURNS_PER_YIELD, savedTurns + 1);
    boolean yields = savedTurns >= TURNS_PER_YIELD && count(now) > next.count(now);
    if (yields) {
      savedTurns -= TURNS_PER_YIELD;
    }
    return yields;
  }

  private int count(long now) {
    advanceTo(now);
    return ofThisPeriod + ofPreviousPeriod;
  }

  private void advanceTo(long time) {
    long periods = (time - periodStart) / PERIOD;
    if (periods > 0) {
      periodStart += periods * PERIOD;
      ofPreviousPeriod = periods == 1 ? ofThisPeriod : 0;
      ofThisPeriod = 0;
    }
  }
}
