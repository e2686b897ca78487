package io.deadlinebudget.event;

import io.grpc.Status;
import java.time.Duration;

/**
 * One finished attempt of a call that has a retry or hedging policy. Immutable. Only the library
 * implements this; it may gain methods.
 */
public interface Attempt {
  /** Returns its place among the call's attempts, from 1. */
  int number();

  /** Returns whether a hedging policy sent it. The first attempt is never a hedge. */
  boolean hedge();

  /** Returns the reading of the service's clock when it began. */
  long startNanos();

  /** Returns how long it took. */
  Duration spent();

  /** Returns its code: CANCELLED for a losing hedge, DEADLINE_EXCEEDED if it timed out. */
  Status.Code code();
}
