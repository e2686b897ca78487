package io.deadlinebudget.internal.steering;

/**
 * The evidence that a replica is sick, as Page's CUSUM test keeps it: a sum of log-likelihood
 * ratios that never falls below zero. A symptom that is rare on other replicas adds much, and a
 * common one little, so two failures are enough in a reliable fleet while a noisy fleet raises few
 * false alarms. Not thread-safe: the lock of its {@link Steering} guards it.
 */
final class Suspicion {
  /** The test compares a normal replica with one that spoils this share of its good calls. */
  private static final double SPOILED_SHARE = 0.3;

  /** The evidence at which being sick explains the outcomes about a thousand times better. */
  private static final double THRESHOLD = 7;

  private static final double EVIDENCE_OF_SUCCESS = Math.log(1 - SPOILED_SHARE);

  private double evidence;

  /** Returns how many times likelier a symptom is on a sick replica than on a normal one. */
  static double likelihoodRatio(double normalRate) {
    return (normalRate + SPOILED_SHARE * (1 - normalRate)) / normalRate;
  }

  /** Stops at the threshold, so that one good answer is enough to give the replica another try. */
  void raise(double likelihoodRatio) {
    evidence = Math.min(THRESHOLD, evidence + Math.log(likelihoodRatio));
  }

  void lower() {
    evidence = Math.max(0, evidence + EVIDENCE_OF_SUCCESS);
  }

  boolean isConclusive() {
    return evidence >= THRESHOLD;
  }

  boolean isGone() {
    return evidence == 0;
  }
}
