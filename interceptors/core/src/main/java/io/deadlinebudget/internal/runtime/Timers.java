package io.deadlinebudget.internal.runtime;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Delayed;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs timers so that none is lost and none delays another. Any thread may call it.
 *
 * <p>A timer that cancels a Context runs the application's listeners, which may block. So the timer
 * thread only hands each task to the {@link Workers}. This is a scheduler because a Context asks
 * for one; only {@code schedule(Runnable, ...)} is meant to be called.
 */
final class Timers extends ScheduledThreadPoolExecutor {
  /** How late the application's scheduler or executor may be before our threads step in. */
  private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(50);

  private static final ThreadFactory THREADS = Workers.daemons("deadline-budget-timer-");

  private final @Nullable ScheduledExecutorService given;
  private final boolean realTime;
  private final Workers workers;

  Timers(@Nullable ScheduledExecutorService given, boolean realTime, Workers workers) {
    super(1, THREADS);
    this.given = given;
    this.realTime = realTime;
    this.workers = workers;
    setRemoveOnCancelPolicy(true);
    setKeepAliveTime(Workers.IDLE_SECONDS, TimeUnit.SECONDS);
    allowCoreThreadTimeOut(true);
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
    if (given == null) {
      return onOwnThread(task, unit.toNanos(delay));
    }
    try {
      // On a test's clock, real time says nothing, and the test expects tasks to run in order.
      return realTime
          ? onBoth(given, task, unit.toNanos(delay))
          : given.schedule(task, delay, unit);
    } catch (RuntimeException refused) {
      // A container's scheduler that has stopped throws IllegalStateException.
      return onOwnThread(task, unit.toNanos(delay));
    }
  }

  /** Returns a task that runs once: when it is called, or else by itself soon after the delay. */
  Once withBackup(Runnable task, long delay) {
    Once once = new Once(task);
    once.timers.add(onOwnThread(once, Math.min(delay, Long.MAX_VALUE - PATIENCE) + PATIENCE));
    return once;
  }

  private ScheduledFuture<?> onOwnThread(Runnable task, long delay) {
    return super.schedule(() -> workers.execute(task), delay, TimeUnit.NANOSECONDS);
  }

  private Once onBoth(ScheduledExecutorService scheduler, Runnable task, long delay) {
    Once once = withBackup(task, delay);
    try {
      once.timers.add(scheduler.schedule(() -> workers.execute(once), delay, TimeUnit.NANOSECONDS));
    } catch (RuntimeException refused) {
      once.cancel(false);
      throw refused;
    }
    return once;
  }

  /** A task that several timers may run. When it has run or is cancelled, they are cancelled. */
  static final class Once extends FutureTask<Boolean> implements ScheduledFuture<Boolean> {
    private final List<ScheduledFuture<?>> timers = new CopyOnWriteArrayList<>();

    private Once(Runnable task) {
      super(task, true);
    }

    @Override
    protected void done() {
      timers.forEach(timer -> timer.cancel(false));
    }

    /** Nobody reads this future, so a failure goes where that of a plain task would. */
    @Override
    protected void setException(Throwable thrown) {
      super.setException(thrown);
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
    }

    @Override
    public long getDelay(TimeUnit unit) {
      return timers.get(0).getDelay(unit);
    }

    @Override
    public int compareTo(Delayed other) {
      return timers.get(0).compareTo(other);
    }
  }
}
