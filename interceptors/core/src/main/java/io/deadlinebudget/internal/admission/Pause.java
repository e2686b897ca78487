package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Suspicion.Sign;

/**
 * The time for which a method gets no new trial after a limit that did not help. It grows with each
 * such limit, since each costs answers. Not thread-safe.
 */
final class Pause {
  /** The pause, in budgets, grows by this factor up to the longest. */
  private static final double GROWTH = 4;

  private static final int LONGEST = 64;

  /** A trial costs calls that would have succeeded, so the pause is this much longer if all do. */
  private static final double IF_ALL_SUCCEED = 32;

  private double budgets;
  private long since;
  private double arrivalRateAtTrial;
  private Sign signAtTrial = Sign.BACKLOG;

  void trialBegins(Sign sign, double arrivalRate) {
    signAtTrial = sign;
    arrivalRateAtTrial = arrivalRate;
  }

  void limitEnded(boolean didNotHelp, long now) {
    budgets = didNotHelp ? Math.min(LONGEST, Math.max(1, budgets) * GROWTH) : 0;
    since = now;
  }

  /** A failed trial says nothing about twice the traffic or a graver sign, so those end it. */
  boolean holds(Sign sign, Totals recent, long budget, long now) {
    double succeeding =
        Math.min(1, (double) (recent.hits() + recent.answered()) / recent.arrived());
    return budgets > 0
        && sign.compareTo(signAtTrial) <= 0
        && now - since < budgets * (1 + IF_ALL_SUCCEED * succeeding) * budget
        && recent.arrivalRate() < 2 * arrivalRateAtTrial;
  }
}
