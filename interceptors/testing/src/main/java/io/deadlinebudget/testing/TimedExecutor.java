package io.deadlinebudget.testing;

import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/**
 * Runs tasks at once on the chain's threads, and timers in virtual time. It is a scheduler because
 * a coroutine dispatcher takes {@code delay} to its executor if that is one, and otherwise to the
 * system clock. It ignores shutdown. Thread-safe.
 */
final class TimedExecutor extends AbstractExecutorService implements ScheduledExecutorService {
  private final Executor workers;
  private final ScheduledExecutorService timers;

  TimedExecutor(Executor workers, ScheduledExecutorService timers) {
    this.workers = workers;
    this.timers = timers;
  }

  @Override
  public void execute(Runnable task) {
    workers.execute(task);
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
    return timers.schedule(task, delay, unit);
  }

  @Override
  public <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
    return timers.schedule(task, delay, unit);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(
      Runnable task, long first, long period, TimeUnit unit) {
    return timers.scheduleAtFixedRate(task, first, period, unit);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, long first, long delay, TimeUnit unit) {
    return timers.scheduleWithFixedDelay(task, first, delay, unit);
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
}
