package com.linecorp.armeria.server;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;

/** A stand-in for the part of Armeria's class that admission finds by reflection. */
public final class ServiceRequestContext {
  private static final ThreadLocal<ServiceRequestContext> current = new ThreadLocal<>();

  /** Keeps its tasks until the test runs them. */
  public final class Threads implements Executor {
    private final Queue<Runnable> tasks = new ArrayDeque<>();

    public boolean inEventLoop() {
      return !blocking;
    }

    @Override
    public void execute(Runnable task) {
      tasks.add(task);
    }

    public void runNext() {
      run(tasks.remove());
    }
  }

  private final boolean blocking;
  private final Threads eventLoop = new Threads();
  private final Threads blockingTasks = new Threads();

  public ServiceRequestContext(boolean blocking) {
    this.blocking = blocking;
  }

  public static ServiceRequestContext currentOrNull() {
    return current.get();
  }

  public Threads eventLoop() {
    return eventLoop;
  }

  public Threads blockingTaskExecutor() {
    return blockingTasks;
  }

  public void run(Runnable task) {
    current.set(this);
    try {
      task.run();
    } finally {
      current.remove();
    }
  }
}
