package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Ticket.Result;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps the {@link Totals} of a method that has no limit. This is all the work that such a call
 * causes. Any thread may call it, and none takes a lock.
 */
final class Meter {
  private static final int FEWEST_CALLS_A_ROUND = 8;
  private static final int ROUNDS_A_BUDGET = 32;
  private static final int ROUNDS_A_LATENCY = 8;

  /** A round ends early once the calls in flight have grown by this factor. */
  private static final double GROWTH = 1.25;

  /** A hit takes less than this share of the age of the calls in flight, and of its budget. */
  static final double HIT = 1.0 / 8;

  /** Behind a first-come queue a call takes twice the mean age of those in flight, or more. */
  private static final double QUICK = 1.4;

  /** Dividing this by a budget keeps enough digits for a sum of reciprocals. */
  private static final long SCALE = 1L << 50;

  private static final long SHORTEST_BUDGET = 1_000_000;

  private final AtomicLong reciprocals = new AtomicLong();
  private final AtomicLong arrived = new AtomicLong();
  private final AtomicLong budgets = new AtomicLong();
  private final AtomicLong hits = new AtomicLong();
  private final AtomicLong ended = new AtomicLong();
  private final AtomicLong latencies = new AtomicLong();
  private final AtomicLong answered = new AtomicLong();
  private final AtomicLong quick = new AtomicLong();
  private final AtomicLong missed = new AtomicLong();

  private volatile long arrivedBeforeRound;
  private volatile long roundStart;
  private volatile long nextRoundAt = FEWEST_CALLS_A_ROUND;
  private volatile long shortestRound;
  private volatile long meanAge;
  private volatile int crowd = Integer.MAX_VALUE;

  /** Counts an arrival, and returns whether that completes a round. */
  boolean arrived(long budget, InFlight inFlight, long now) {
    budgets.addAndGet(budget);
    reciprocals.addAndGet(SCALE / Math.max(SHORTEST_BUDGET, budget));
    arrived.incrementAndGet();
    return isRoundComplete(inFlight, now);
  }

  boolean isRoundComplete(InFlight inFlight, long now) {
    return arrived.get() >= nextRoundAt
        && (shortestRound == 0 || now - roundStart >= shortestRound || inFlight.count() > crowd);
  }

  void missed() {
    missed.incrementAndGet();
  }

  void ended(long latency, Result result) {
    if (latency < HIT * meanAge && result != Result.MISSED) {
      if (result == Result.ANSWERED) {
        hits.incrementAndGet();
      }
      return;
    }
    ended.incrementAndGet();

    latencies.addAndGet(latency);
    if (result != Result.MISSED) {
      answered.incrementAndGet();
      if (latency < QUICK * meanAge) {
        quick.incrementAndGet();
      }
    }
  }

  /** Returns the mean budget of the round's calls. Only the thread that ends a round may ask. */
  long takeMeanBudget() {
    return budgets.getAndSet(0) / Math.max(1, arrived.get() - arrivedBeforeRound);
  }

  /** Returns their harmonic mean, in which the short ones count for more. */
  long takeShortBudget() {
    return (long)
        ((double) SCALE
            * (double) (arrived.get() - arrivedBeforeRound)
            / (double) Math.max(1, reciprocals.getAndSet(0)));
  }

  /** Starts the next round, and returns the totals so far. One thread at a time may call it. */
  Totals endRound(InFlight inFlight, long budget, long patience, long now) {
    Totals totals =
        new Totals(
            now,
            inFlight.count(),
            arrived.get(),
            hits.get(),
            ended.get(),
            latencies.get(),
            answered.get(),
            quick.get(),
            missed.get());
    arrivedBeforeRound = totals.arrived();
    roundStart = now;
    crowd = (int) (GROWTH * totals.inFlight()) + FEWEST_CALLS_A_ROUND;
    nextRoundAt =
        totals.arrived() + Math.max(FEWEST_CALLS_A_ROUND, totals.inFlight() / ROUNDS_A_LATENCY);
    shortestRound = patience / ROUNDS_A_BUDGET;
    // An age that is read while a call comes or goes can be absurd, and the last one is better.
    long age = inFlight.meanAge(now);
    if (age >= 0 && age <= MethodLoad.LONGEST_BUDGET) {
      meanAge = Math.min(budget, age);
    }
    return totals;
  }
}
