package io.deadlinebudget.internal;

import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A service's timers and spare threads. The library's own are daemons that start when needed and
 * end when idle, so there is nothing to close.
 */
public final class Threads {
  private static final long IDLE_SECONDS = 10;

  /** Several, since each has a lock that all of its timers share. */
  private final ScheduledExecutorService[] timers =
      new ScheduledExecutorService[Math.min(8, Runtime.getRuntime().availableProcessors())];

  private final @Nullable ScheduledExecutorService given;
  private final Executor spare;

  /** Uses the given scheduler and executor, or the library's own where one is null. */
  public Threads(@Nullable ScheduledExecutorService scheduler, @Nullable Executor executor) {
    given = scheduler;
    ThreadFactory timerThreads = daemons("deadline-budget-timer-");
    for (int i = 0; i < timers.length; i++) {
      ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, timerThreads);
      timer.setRemoveOnCancelPolicy(true);
      timer.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
      timer.allowCoreThreadTimeOut(true);
      timers[i] = timer;
    }
    spare =
        executor != null
            ? executor
            : new ThreadPoolExecutor(
                0,
                Integer.MAX_VALUE,
                IDLE_SECONDS,
                TimeUnit.SECONDS,
                new SynchronousQueue<>(),
                daemons("deadline-budget-callback-"));
  }

  /** Returns a scheduler. Calls still in flight when a given one shuts down must still end. */
  public ScheduledExecutorService scheduler() {
    if (given != null && !given.isShutdown()) {
      return given;
    }
    return timers[Math.floorMod(System.identityHashCode(Thread.currentThread()), timers.length)];
  }

  /** Returns where user code runs when gRPC offers no thread for it. Timers must not run any. */
  public Executor spare() {
    return spare;
  }

  private static ThreadFactory daemons(String prefix) {
    AtomicInteger count = new AtomicInteger();
    return task -> {
      Thread thread = new Thread(null, task, prefix + count.incrementAndGet(), 0, false);
      thread.setDaemon(true);
      return thread;
    };
  }
}
