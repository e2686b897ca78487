package io.deadlinebudget.internal.steering;

/** What a replica's recent attempts say about it, from best to worst. */
enum Condition {
  /** It takes its turns. */
  HEALTHY(0),
  /** Its answers are slow or overdue. */
  LAGGING(1),
  /** Its calls fail, or end with no answer. */
  FAILING(2);

  /** A call goes to the replica with the lowest rank. */
  final int rank;

  Condition(int rank) {
    this.rank = rank;
  }
}
