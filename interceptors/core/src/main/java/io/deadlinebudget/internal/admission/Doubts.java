package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Ticket.Result;

/**
 * Watches for signs that a limit is not doing its job. A limit that works gets its calls through in
 * time. If they miss however few it admits, something else is slow, and every call that it refuses
 * might have been a lucky one. Not thread-safe.
 */
final class Doubts {
  /** A miss before the proof counts only if the call started with this share of its budget. */
  private static final double FULL_CHANCE = 0.75;

  /** Answers come by luck if this many misses come between them, and this many for each. */
  private static final int FEWEST_MISSES = 3;

  private static final double MISSES_AN_ANSWER = 0.6;

  /** A proven limit ails while more than this share of its latest calls miss. */
  private static final double AILING = 0.2;

  private static final int CALLS_IN_A_SHARE = 16;

  /** It may ail for this many budgets, and good times pay them back at this rate. */
  private static final double BUDGETS_OF_AILING = 1.5;

  private static final double HEALING = 0.25;

  private final long budget;
  private boolean hasAnswered;
  private long firstAnswerAt;
  private int answers;
  private int misses;
  private double shareMissed;
  private double timeAiling;
  private long reviewedAt;
  private int stallsAfterProof;

  Doubts(long budget, long now) {
    this.budget = budget;
    this.reviewedAt = now;
  }

  /**
   * Learns from a call under a limit that is not proven. Misses up to the first answer may be a
   * backlog's, but a call that starts after it has no backlog ahead of it.
   */
  void endedOnTrial(Ticket call, Result result, long now) {
    if (!hasAnswered) {
      hasAnswered = result == Result.ANSWERED;
      firstAnswerAt = now;
    } else if (call.since - firstAnswerAt >= 0 && call.startedWith(FULL_CHANCE)) {
      answers += result == Result.ANSWERED ? 1 : 0;
      misses += result == Result.MISSED ? 1 : 0;
    }
  }

  void endedAfterProof(Ticket call, Result result) {
    if (call.startedWith(MethodLoad.FAIR_CHANCE)) {
      shareMissed += ((result == Result.MISSED ? 1 : 0) - shareMissed) / CALLS_IN_A_SHARE;
    }
  }

  void proven() {
    hasAnswered = false;
    answers = 0;
    misses = 0;
  }

  /** One stall can be an accident of the bottleneck, but a second casts doubt on the proof. */
  void stalledAfterProof() {
    stallsAfterProof++;
  }

  /** Brings the count of time up to date. Only time in which a proven limit holds calls counts. */
  void review(boolean holdsCalls, long now) {
    if (holdsCalls) {
      double rate = shareMissed > AILING ? 1 : -HEALING;
      timeAiling = Math.max(0, timeAiling + rate * (double) (now - reviewedAt));
    }
    reviewedAt = now;
  }

  boolean areTooGreat() {
    boolean byLuck = answers > 0 && misses >= FEWEST_MISSES && misses > MISSES_AN_ANSWER * answers;
    return byLuck || timeAiling > BUDGETS_OF_AILING * (double) budget || stallsAfterProof > 1;
  }
}
