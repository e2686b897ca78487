package io.deadlinebudget.spring.clients;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * Waits for one response's body in its reader's place, so that the reader can leave at a cut.
 * Nothing wakes a thread that reads from an HttpURLConnection, and a disconnect waits for that
 * thread. The read that is left behind ends by its timeout. Any thread may cut.
 */
final class SpareThread {
  /** Its threads start when needed and end when idle. */
  static final Executor POOL =
      Executors.newCachedThreadPool(
          task -> {
            Thread thread = new Thread(null, task, "deadline-budget-rest", 0, false);
            thread.setDaemon(true);
            // A container reports a leak if a thread keeps the class loader of a request.
            thread.setContextClassLoader(SpareThread.class.getClassLoader());
            return thread;
          });

  private static final int MOST_IN_ONE_READ = 8 * 1024;

  private final CompletableFuture<Boolean> cut = new CompletableFuture<>();

  /** Makes the reader fail, now and from now on. */
  void cut() {
    cut.complete(true);
  }

  int read(InputStream body, byte[] into, int offset, int length) throws IOException {
    if (body.available() > 0) {
      return body.read(into, offset, length);
    }
    // A read that is left behind must not write into the application's array.
    byte[] own = new byte[Math.min(length, MOST_IN_ONE_READ)];
    int count = run(() -> body.read(own));
    System.arraycopy(own, 0, into, offset, Math.max(0, count));
    return count;
  }

  <T> T run(BudgetResponse.Blocking<T> work) throws IOException {
    CompletableFuture<T> result = new CompletableFuture<>();
    POOL.execute(
        () -> {
          try {
            result.complete(work.run());
          } catch (Throwable thrown) {
            result.completeExceptionally(thrown);
          }
        });
    try {
      CompletableFuture.anyOf(result, cut).join();
    } catch (CompletionException failed) {
      throw failed.getCause() instanceof IOException io ? io : new IOException(failed.getCause());
    }
    if (cut.isDone()) {
      throw new IOException("the read was cut short");
    }
    return result.join();
  }
}
