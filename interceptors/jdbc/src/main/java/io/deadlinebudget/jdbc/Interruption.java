package io.deadlinebudget.jdbc;

/**
 * Ends a pool wait by interrupting the thread that made this object. That thread closes it after
 * the last {@link #stop}, to take the interrupt back. One that someone else sent first stays.
 */
final class Interruption implements Watch.Stopper, AutoCloseable {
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
  public void close() {
    if (sent) {
      Thread.interrupted();
    }
  }
}
