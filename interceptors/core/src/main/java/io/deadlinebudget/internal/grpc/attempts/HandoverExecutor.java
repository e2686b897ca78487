package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.runtime.Threads;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;

/**
 * The executor of an attempt that may be abandoned. A blocking stub's executor runs nothing after
 * the call has closed, so the rest of a loser's callbacks move to a spare one: interceptors beneath
 * the wrapper must still see it close. Thread-safe. Each task runs once, on whichever comes first.
 */
final class HandoverExecutor implements Executor {
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Executor callers;
  private final Executor spare;
  private volatile boolean handedOver;

  HandoverExecutor(Executor callers, Executor spare) {
    this.callers = callers;
    this.spare = spare;
  }

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    if (handedOver || !Threads.accepts(callers, this::runTasks)) {
      spare.execute(this::runTasks);
    }
  }

  void handOver() {
    handedOver = true;
    if (!tasks.isEmpty()) {
      spare.execute(this::runTasks);
    }
  }

  private void runTasks() {
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
    }
  }
}
