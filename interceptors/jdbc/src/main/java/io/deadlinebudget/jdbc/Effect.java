package io.deadlinebudget.jdbc;

/** What a piece of SQL may do, which decides how far it may be cut. In rising order of care. */
enum Effect {
  /** A query that changes nothing, so nothing is lost if its rows are withheld. */
  READS,

  /** A query that calls a function which may write, as in {@code SELECT * FROM take_jobs(50)}. */
  MAY_WRITE,

  /** Anything else. Once it has run, its rows may be the only record of what it did. */
  WRITES,

  /** A commit, a rollback or the like, which is never refused or cut. */
  ENDS_TRANSACTION;

  /** Returns the effect of doing both. */
  Effect and(Effect other) {
    return compareTo(other) >= 0 ? this : other;
  }
}
