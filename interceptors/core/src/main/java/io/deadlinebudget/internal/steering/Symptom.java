package io.deadlinebudget.internal.steering;

/** A way in which an attempt can go badly that may be its replica's fault. */
enum Symptom {
  /** It took far longer than its method usually does. */
  SLOW(2),
  /** It ended with no answer when one was due, and the replica had answered nothing sent later. */
  UNANSWERED(5),
  /** It ended with a status that blames the server. */
  FAILED(7);

  /**
   * The wait for the next probe, as a multiple of how long the replica has been sick. It is least
   * for slowness: that is often a queue, which is gone soon after the calls stop.
   */
  final int backoffFactor;

  Symptom(int backoffFactor) {
    this.backoffFactor = backoffFactor;
  }
}
