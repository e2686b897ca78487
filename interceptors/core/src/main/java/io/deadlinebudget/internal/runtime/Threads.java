package io.deadlinebudget.internal.runtime;

import io.grpc.Deadline;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A service's timers and spare threads. Any thread may call it.
 *
 * <p>A call must end by its deadline whatever happens to a scheduler or an executor that the
 * application gave us, so the library's own threads stand behind both. They are daemons that start
 * when needed and end when idle, so there is nothing to close.
 */
public final class Threads {
  /** Discards every timer. It is for a Context whose deadline another one's timer keeps. */
  public static final ScheduledExecutorService NO_TIMERS =
      new ScheduledThreadPoolExecutor(0, new ThreadPoolExecutor.DiscardPolicy());

  static {
    NO_TIMERS.shutdown();
  }

  private final Workers workers = new Workers();
  private final Timers[] timers =
      new Timers[Math.min(8, Runtime.getRuntime().availableProcessors())];
  private final @Nullable Executor executor;
  private final boolean realTime;

  /** Uses the given scheduler and executor, or the library's own where one is null. */
  public Threads(
      Deadline.Ticker ticker,
      @Nullable ScheduledExecutorService scheduler,
      @Nullable Executor executor) {
    this.executor = executor;
    this.realTime = ticker.equals(Deadline.getSystemTicker());
    Arrays.setAll(timers, unused -> new Timers(scheduler, realTime, workers));
  }

  /** Returns one of several schedulers, since each has a lock that all of its timers share. */
  public ScheduledExecutorService scheduler() {
    return timers[Math.floorMod(System.identityHashCode(Thread.currentThread()), timers.length)];
  }

  /** Runs user code for which gRPC offers no thread. The task is never refused. */
  public void execute(Runnable task) {
    if (executor == null || !accepts(executor, task)) {
      workers.execute(task);
    }
  }

  /**
   * Offers a task, and returns false if it is refused. What the task itself throws is no refusal.
   */
  public static boolean accepts(Executor executor, Runnable task) {
    AtomicBoolean begun = new AtomicBoolean();
    try {
      executor.execute(
          () -> {
            begun.set(true);
            task.run();
          });
      return true;
    } catch (RuntimeException thrown) {
      if (begun.get()) {
        throw thrown;
      }
      return false;
    }
  }

  /**
   * Does as {@link #execute}. If the application's executor has not started the task by the time
   * that {@code patience} is over, because it is stuck or has dropped it, one of ours does.
   */
  public void executeWithin(long patience, Runnable task) {
    if (executor == null || !realTime || patience == Nanos.NONE) {
      execute(task);
    } else {
      execute(timers[0].withBackup(task, Math.max(0, patience)));
    }
  }
}
