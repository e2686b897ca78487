package io.deadlinebudget.internal.runtime;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The library's threads for work that may block. Any thread may call it.
 *
 * <p>A worker calls for one more only when it starts a task while others are waiting. So a task
 * that blocks delays no other, and a burst of timeouts does not start a thread for each.
 */
final class Workers implements Executor {
  static final long IDLE_SECONDS = 10;

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean workerOnItsWay = new AtomicBoolean();
  private final Executor pool =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          daemons("deadline-budget-callback-"));

  static ThreadFactory daemons(String prefix) {
    AtomicInteger count = new AtomicInteger();
    return task -> {
      Thread thread = new Thread(null, task, prefix + count.incrementAndGet(), 0, false);
      thread.setDaemon(true);
      // A container reports a leak if a thread keeps the class loader of the request that made it.
      thread.setContextClassLoader(Workers.class.getClassLoader());
      return thread;
    };
  }

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    callWorker();
  }

  private void callWorker() {
    if (!tasks.isEmpty() && workerOnItsWay.compareAndSet(false, true)) {
      try {
        pool.execute(this::work);
      } catch (OutOfMemoryError noThread) {
        workerOnItsWay.set(false); // The next task must be able to try again.
        throw noThread;
      }
    }
  }

  private void work() {
    workerOnItsWay.set(false);
    for (Runnable task; (task = tasks.poll()) != null; ) {
      callWorker();
      Thread.interrupted(); // An interrupt that one task left behind is not meant for the next.
      task.run();
    }
  }
}
