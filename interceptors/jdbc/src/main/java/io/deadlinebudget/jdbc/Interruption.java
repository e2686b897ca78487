package io.deadlinebudget.jdbc;

/**
 * Ends a pool wait by interrupting the thread that made this object. Afterwards it takes the
 * interrupt back, unless someone else had sent one first.
 */
final class Interruption implements Watch.Stopper {
  private final Thread waiter = Thread.currentThread();
  private final boolean interruptedBefore = waiter.isInterrupted();
  private volatile boolean sent;

  @Override
  public void stop() {
    if (!interruptedBefore && !waiter.isInterrupted()) {
      sent = true;
      waiter.interrupt();
    }
  }

  @Override
  public void cleanUp() {
    if (sent) {
      Thread.interrupted();
    }
  }
}
