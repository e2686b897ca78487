package io.deadlinebudget.load.verdicts;

/** What the store's handler does once its query has been cancelled. */
enum Reaction {
  /** It rolls back and fails. The right answer is a verdict that names the query. */
  FAILS,
  /** It does the same, but the rollback takes longer than all the reserves together. */
  FAILS_SLOWLY,
  /** It rolls back and answers without the query. The right answer is that result. */
  FALLS_BACK
}
