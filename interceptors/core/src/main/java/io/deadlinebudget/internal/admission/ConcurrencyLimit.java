package io.deadlinebudget.internal.admission;

/** How many calls may hold a permit at once. Not thread-safe. */
public interface ConcurrencyLimit {
  int permits();

  /** Whether the limit may be about to rise a long way. */
  default boolean rising() {
    return false;
  }

  /** Learns that a call wants a permit. */
  default void arrived() {}

  /** Learns from a call whose work has ended. */
  default void record(Ticket ticket, long serviceTime, boolean succeeded) {}
}
