package io.deadlinebudget.internal.runtime;

import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;

/** Tells a caller that gave up from one that ran out of time. */
public final class Cancellations {
  private static final long MOST_SLACK = TimeUnit.MILLISECONDS.toNanos(20);

  private Cancellations() {}

  /** Returns the status for a cancelled Context. This is the one use of that experimental API. */
  public static Status statusOf(Context cancelled) {
    Status status = Contexts.statusFromCancelled(cancelled);
    return status == null ? Status.CANCELLED : status;
  }

  /**
   * Returns whether a cancellation with {@code remaining} of {@code budget} left was a timeout. The
   * caller's timer starts before ours does, so its reset may come a little before our deadline.
   */
  public static boolean isTimeout(long remaining, long budget) {
    return remaining <= Math.min(MOST_SLACK, budget / 20);
  }
}
