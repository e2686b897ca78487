package io.deadlinebudget.testing;

import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Runs each task on a new thread, so that no task is ever queued and all work can be seen. Any
 * thread may call it. The monitor guards the fields, and no task runs under it.
 */
final class Workers implements Executor {
  private static final long STOP_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Consumer<Throwable> onFailure;
  private final Set<Thread> live = new LinkedHashSet<>();
  private long started;

  Workers(Consumer<Throwable> onFailure) {
    this.onFailure = onFailure;
  }

  @Override
  public synchronized void execute(Runnable task) {
    Thread thread = new Thread(() -> run(task), "chain-" + ++started);
    thread.setDaemon(true);
    thread.start();
    live.add(thread);
  }

  synchronized boolean ownsCurrentThread() {
    return live.contains(Thread.currentThread());
  }

  /** Returns true only if no task can go on by itself. */
  boolean areIdle() {
    long before = started();
    return Idleness.isProven(threads()) && started() == before;
  }

  /** Interrupts the tasks until all have ended, and returns false if some will not. */
  boolean stop() throws InterruptedException {
    long start = System.nanoTime();
    for (List<Thread> left = threads(); !left.isEmpty(); left = threads()) {
      if (System.nanoTime() - start > STOP_NANOS) {
        return false;
      }
      left.forEach(Thread::interrupt);
      left.get(0).join(10);
    }
    return true;
  }

  /** Says where each thread is, without the frames of the JDK's waits. */
  String describe() {
    return threads().stream().map(Workers::describe).collect(Collectors.joining());
  }

  private static String describe(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .dropWhile(frame -> frame.getClassName().matches("(java|jdk)\\..*"))
        .limit(8)
        .map(frame -> "    at " + frame + "\n")
        .collect(Collectors.joining("", thread.getName() + " " + thread.getState() + "\n", ""));
  }

  private void run(Runnable task) {
    try {
      task.run();
    } catch (Throwable failure) {
      onFailure.accept(failure);
    } finally {
      synchronized (this) {
        live.remove(Thread.currentThread());
      }
    }
  }

  private synchronized List<Thread> threads() {
    return List.copyOf(live);
  }

  private synchronized long started() {
    return started;
  }
}
