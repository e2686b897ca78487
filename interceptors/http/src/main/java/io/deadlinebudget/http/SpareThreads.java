package io.deadlinebudget.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledThreadPoolExecutor;

/** Threads for the clients' work that may block. They start when needed and end when idle. */
final class SpareThreads {
  static final Executor POOL = Executors.newCachedThreadPool(SpareThreads::daemon);

  /** The JDK's shared timer thread never ends, and keeps the class loader of its first user. */
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, SpareThreads::daemon);

  static {
    TIMER.setKeepAliveTime(10, SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private SpareThreads() {}

  static void executeAfter(long millis, Runnable task) {
    var unused = TIMER.schedule(() -> POOL.execute(task), millis, MILLISECONDS);
  }

  private static Thread daemon(Runnable task) {
    Thread thread = new Thread(null, task, "deadline-budget-http", 0, false);
    thread.setDaemon(true);
    // A container reports a leak if a thread keeps the class loader of the request that made it.
    thread.setContextClassLoader(SpareThreads.class.getClassLoader());
    return thread;
  }
}
