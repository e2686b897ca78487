package io.deadlinebudget.jdbc;

import com.google.errorprone.annotations.concurrent.GuardedBy;

/**
 * Ends a pool wait by interrupting the thread that made this object. Afterwards that thread takes
 * the interrupt back, unless someone else had sent one first. Any thread may {@link #stop}.
 */
final class Interruption {
  private final Thread waiter = Thread.currentThread();

  @GuardedBy("this")
  private boolean allowed = !waiter.isInterrupted();

  @GuardedBy("this")
  private boolean sent;

  synchronized void stop() {
    if (allowed && !waiter.isInterrupted()) {
      sent = true;
      waiter.interrupt();
    }
  }

  /** Lets no further interrupt through. The waiter calls this once. */
  synchronized void cleanUp() {
    allowed = false;
    if (sent) {
      Thread.interrupted();
    }
  }

  synchronized boolean wasSent() {
    return sent;
  }
}
