package io.deadlinebudget.internal.route;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.runtime.Nanos;
import java.util.concurrent.TimeUnit;

/**
 * Keeps the requests that wait for admission from taking all of a server's threads, which would
 * stop its other routes and its health checks too. Thread-safe.
 *
 * <p>Half of a usual pool may wait for as long as it takes. Further threads wait long enough for a
 * burst to drain. Once one of those has waited in vain the queue is a standing one, and they wait
 * only long enough for a request at the front of a queue to get its turn.
 */
final class WaitingThreads {
  /** Tomcat and Jetty have 200 threads by default. */
  private static final int ROOM = 100;

  private static final long IN_A_BURST = TimeUnit.SECONDS.toNanos(2);
  private static final long IN_A_STANDING_QUEUE = TimeUnit.MILLISECONDS.toNanos(50);

  @GuardedBy("this")
  private int waiting;

  @GuardedBy("this")
  private boolean standing;

  /**
   * Counts a thread until {@link #leave}, and returns how long it may wait, or {@link Nanos#NONE}.
   */
  synchronized long enter() {
    return ++waiting <= ROOM ? Nanos.NONE : standing ? IN_A_STANDING_QUEUE : IN_A_BURST;
  }

  synchronized void waitedInVain() {
    standing = true;
  }

  synchronized void leave() {
    if (--waiting <= ROOM / 2) {
      standing = false;
    }
  }
}
