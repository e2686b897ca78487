package io.deadlinebudget.jdbc;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** The module's own threads, which end after a minute without work. Their users bound them. */
final class Daemons {
  private Daemons() {}

  static Executor named(String name) {
    return Executors.newCachedThreadPool(
        task -> {
          boolean inheritThreadLocals = false;
          Thread thread = new Thread(null, task, name, 0, inheritThreadLocals);
          thread.setDaemon(true);
          // A container reports a leak if a thread keeps the class loader of a request.
          thread.setContextClassLoader(Daemons.class.getClassLoader());
          return thread;
        });
  }
}
