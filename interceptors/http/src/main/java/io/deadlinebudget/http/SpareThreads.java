package io.deadlinebudget.http;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** Threads for the clients' work that may block. They start when needed and end when idle. */
final class SpareThreads {
  static final Executor POOL =
      Executors.newCachedThreadPool(
          task -> {
            Thread thread = new Thread(null, task, "deadline-budget-http", 0, false);
            thread.setDaemon(true);
            return thread;
          });

  private SpareThreads() {}
}
