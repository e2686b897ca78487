package io.deadlinebudget.internal.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs tasks one at a time, in order, on the threads that submit them: a task runs at once unless
 * another is running, whose thread then takes it over. The monitor guards the queue, and no task
 * runs under it. A task that throws does not keep later ones from running.
 */
public final class SerialQueue implements Executor {
  @GuardedBy("this")
  private @Nullable Queue<Runnable> waiting;

  @GuardedBy("this")
  private boolean running;

  @Override
  public void execute(Runnable task) {
    synchronized (this) {
      if (running) {
        if (waiting == null) {
          waiting = new ArrayDeque<>();
        }
        waiting.add(task);
        return;
      }
      running = true;
    }
    drainFrom(task);
  }

  private void drainFrom(@Nullable Runnable first) {
    Runnable task = first;
    try {
      while (task != null) {
        task.run();
        task = next();
      }
    } finally {
      if (task != null) {
        drainFrom(next());
      }
    }
  }

  private synchronized @Nullable Runnable next() {
    Runnable next = waiting == null ? null : waiting.poll();
    running = next != null;
    return next;
  }
}
