package io.deadlinebudget.jdbc;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Context;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Background threads that borrow from one pool, so that a caller can leave whatever the pool does.
 * They are never interrupted, so a pool that is starting or testing a connection gets to finish. A
 * connection whose caller has left goes straight back. Thread-safe.
 */
final class Borrowers {
  /** The most threads that one pool can hold up. Further callers wait their turn. */
  static final int MAX_THREADS = 64;

  private static final Executor THREADS = Daemons.named("deadline-budget-jdbc-borrow");
  private static final Map<DataSource, Borrowers> BY_POOL =
      Collections.synchronizedMap(new WeakHashMap<>());

  @GuardedBy("this")
  private final Set<Borrow> queue = new LinkedHashSet<>();

  @GuardedBy("this")
  private int threads;

  /** The pool's last error, if it came too late for its caller. It explains the next timeouts. */
  private volatile @Nullable Throwable unseenFailure;

  /** One caller's request, with what the pool may need from that caller's thread. */
  private record Borrow(
      Work<Connection> work,
      Context context,
      @Nullable ClassLoader loader,
      CompletableFuture<Connection> result) {}

  /** Returns the threads of {@code pool}, however many times it has been wrapped. */
  static Borrowers of(DataSource pool) {
    return BY_POOL.computeIfAbsent(pool, unused -> new Borrowers());
  }

  /** Waits for a connection until the scope ends or the calling thread is interrupted. */
  Connection borrow(Work<Connection> work, SqlScope scope) throws SQLException {
    CompletableFuture<Connection> result = new CompletableFuture<>();
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    Borrow borrow = new Borrow(work, Context.current(), loader, result);
    submit(borrow);
    scope.onEnd(() -> result.cancel(false));
    try {
      return await(result);
    } catch (CancellationException over) {
      SQLException failure = scope.failure(null);
      Throwable unseen = unseenFailure;
      if (unseen != null) {
        failure.addSuppressed(unseen);
      }
      throw failure;
    } finally {
      if (result.isCompletedExceptionally()) {
        withdraw(borrow);
      }
    }
  }

  private static Connection await(CompletableFuture<Connection> result) throws SQLException {
    try {
      try {
        return result.get();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        result.completeExceptionally(new SQLException("Interrupted while waiting to connect", e));
        // The connection may have arrived first, and must not be lost.
        return result.join();
      }
    } catch (ExecutionException | CompletionException e) {
      throw Reflection.rethrow(Objects.requireNonNull(e.getCause()));
    }
  }

  private void submit(Borrow borrow) {
    synchronized (this) {
      if (threads == MAX_THREADS) {
        queue.add(borrow);
        return;
      }
      threads++;
    }
    boolean started = false;
    try {
      THREADS.execute(() -> serveFrom(borrow));
      started = true;
    } finally {
      if (!started) {
        synchronized (this) {
          threads--;
        }
      }
    }
  }

  private synchronized void withdraw(Borrow borrow) {
    queue.remove(borrow);
  }

  private void serveFrom(Borrow first) {
    for (Borrow borrow = first; borrow != null; borrow = nextOrRetire()) {
      if (!borrow.result.isDone()) {
        serve(borrow);
      }
    }
  }

  private synchronized @Nullable Borrow nextOrRetire() {
    Iterator<Borrow> oldest = queue.iterator();
    if (!oldest.hasNext()) {
      threads--;
      return null;
    }
    Borrow next = oldest.next();
    oldest.remove();
    return next;
  }

  /** A pool that starts on its first borrow loads its driver with the caller's class loader. */
  private void serve(Borrow borrow) {
    Thread.currentThread().setContextClassLoader(borrow.loader);
    try {
      Connection connection = borrow.context.call(borrow.work::run);
      unseenFailure = null;
      if (!borrow.result.complete(connection)) {
        connection.close();
      }
    } catch (Throwable thrown) {
      if (!borrow.result.completeExceptionally(thrown)) {
        unseenFailure = thrown;
      }
    } finally {
      Thread.currentThread().setContextClassLoader(null);
    }
  }
}
