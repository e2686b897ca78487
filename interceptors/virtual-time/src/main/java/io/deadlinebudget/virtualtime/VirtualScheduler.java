package io.deadlinebudget.virtualtime;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/** The timers of a {@link VirtualTime}. Its monitor guards them, and none runs under it. */
final class VirtualScheduler extends AbstractExecutorService implements ScheduledExecutorService {
  private final TreeSet<Timer<?>> timers =
      new TreeSet<>(Comparator.<Timer<?>>comparingLong(t -> t.due).thenComparingLong(t -> t.order));
  private long scheduled;
  private volatile long now;

  long now() {
    return now;
  }

  synchronized int pending() {
    return timers.size();
  }

  synchronized void moveTo(long time) {
    now = Math.max(now, time);
  }

  /** Runs the first timer that is due by {@code until}. One that throws fails the test. */
  boolean runNext(long until) {
    Timer<?> next;
    synchronized (this) {
      if (timers.isEmpty() || timers.first().due > until) {
        return false;
      }
      next = timers.first();
      timers.remove(next);
      moveTo(next.due);
    }
    next.run();
    try {
      if (!next.isCancelled()) {
        next.get();
      }
    } catch (ExecutionException e) {
      throw new AssertionError("a timer threw", e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return true;
  }

  @Override
  public synchronized <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
    long wait = Math.min(Math.max(0, unit.toNanos(delay)), Long.MAX_VALUE - now);
    Timer<V> timer = new Timer<>(task, now + wait, scheduled++);
    timers.add(timer);
    return timer;
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
    return schedule(Executors.callable(task), delay, unit);
  }

  @Override
  public void execute(Runnable task) {
    var unused = schedule(task, 0, NANOSECONDS);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(
      Runnable task, long first, long period, TimeUnit unit) {
    throw new UnsupportedOperationException("virtual time runs one-off tasks only");
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, long first, long delay, TimeUnit unit) {
    return scheduleAtFixedRate(task, first, delay, unit);
  }

  @Override
  public void shutdown() {}

  @Override
  public List<Runnable> shutdownNow() {
    return List.of();
  }

  @Override
  public boolean isShutdown() {
    return false;
  }

  @Override
  public boolean isTerminated() {
    return false;
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) {
    return false;
  }

  private final class Timer<V> extends FutureTask<V> implements ScheduledFuture<V> {
    final long due;
    final long order;

    Timer(Callable<V> task, long due, long order) {
      super(task);
      this.due = due;
      this.order = order;
    }

    @Override
    public boolean cancel(boolean interrupt) {
      synchronized (VirtualScheduler.this) {
        timers.remove(this);
      }
      return super.cancel(false);
    }

    @Override
    public long getDelay(TimeUnit unit) {
      return unit.convert(due - now, NANOSECONDS);
    }

    @Override
    public int compareTo(Delayed other) {
      return Long.compare(getDelay(NANOSECONDS), other.getDelay(NANOSECONDS));
    }
  }
}
