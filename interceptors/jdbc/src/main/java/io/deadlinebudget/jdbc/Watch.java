package io.deadlinebudget.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.IOException;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Cancels a statement's blocking calls when its scope ends, and drops the connection if cancelling
 * does not work.
 *
 * <p>One thread at a time runs work, and any may {@link #close}. The timer or transport thread that
 * ends the scope only hands over to a thread of {@link #CANCELLERS}, since a driver's cancel
 * blocks. A cancel or an abort begins only while work runs, and neither that work's caller nor
 * {@code close} goes on while it could still reach what the connection does next. {@link #lock} is
 * never held during a call to the driver.
 */
final class Watch {
  private static final Logger logger = Logger.getLogger(Watch.class.getName());
  private static final long FIRST_PAUSE_MILLIS = 50;
  private static final long LONGEST_PAUSE_MILLIS = 1000;
  private static final int FAILED_CANCELS_BEFORE_ABORT = 3;
  private static final long MILLIS_BEFORE_ABORT = 1000;

  /** At most two threads are busy for each connection that is blocked past its budget. */
  private static final Executor CANCELLERS = Daemons.named("deadline-budget-jdbc-cancel");

  final SqlScope scope;
  private final Cancellation cancellation;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();

  /** Counts the calls, so that one which blocks can be told from many quick ones. */
  @GuardedBy("lock")
  private long call;

  @GuardedBy("lock")
  private boolean running;

  /** Whether a thread is in {@link #cancelUntilDone}. */
  @GuardedBy("lock")
  private boolean supervised;

  @GuardedBy("lock")
  private boolean cancelling;

  @GuardedBy("lock")
  private boolean aborting;

  @GuardedBy("lock")
  private boolean aborted;

  /** The last call that a cancel was sent for, or zero. Written under the lock. */
  private volatile long cancelledCall;

  private volatile @Nullable SQLException lastFailure;

  private Watch(SqlScope scope, Cancellation cancellation) {
    this.scope = scope;
    this.cancellation = cancellation;
  }

  static Watch of(SqlScope scope, Cancellation cancellation) {
    Watch watch = new Watch(scope, cancellation);
    scope.onEnd(() -> watch.supervise(0));
    return watch;
  }

  /** Runs the work unless the scope is over. A result stands even if late: it has taken effect. */
  <T> @Nullable T run(Work<T> work) throws SQLException {
    return run(work, false);
  }

  /** Runs the work even if the scope is over, and then cancels it only if it blocks. */
  <T> @Nullable T runEvenIfLate(Work<T> work) throws SQLException {
    return run(work, true);
  }

  private <T> @Nullable T run(Work<T> work, boolean evenIfLate) throws SQLException {
    SQLException thrown = null;
    long thisCall = begin();
    try {
      // Checked after begin(), so that an end is seen either here or by the listener.
      boolean late = scope.isOver();
      if (late && evenIfLate) {
        supervise(FIRST_PAUSE_MILLIS);
      }
      if (!late || evenIfLate) {
        return work.run();
      }
    } catch (SQLException e) {
      thrown = e;
    } finally {
      end();
      if (cancelledCall == thisCall) {
        cancellation.cleanUp();
      }
    }
    SQLException failure = thrown == null || hasCancelled() ? scope.failure(thrown) : thrown;
    lastFailure = failure;
    throw failure;
  }

  /** Cancels a statement that goes on in the database while no call waits for it. */
  void cancelNow() {
    lock.lock();
    try {
      begin();
      supervise(0);
      while (supervised && !hasCancelled()) {
        changed.awaitUninterruptibly();
      }
      end();
    } finally {
      lock.unlock();
    }
  }

  /** Returns whether a cancel has been sent, or is about to be. It may have come too late. */
  boolean hasCancelled() {
    return cancelledCall != 0;
  }

  void close() {
    lock.lock();
    try {
      end();
      changed.signalAll();
    } finally {
      lock.unlock();
    }
    scope.close(lastFailure);
  }

  private long begin() {
    lock.lock();
    try {
      running = true;
      return ++call;
    } finally {
      lock.unlock();
    }
  }

  private void end() {
    lock.lock();
    try {
      running = false;
      while (aborting || (cancelling && !aborted)) {
        changed.awaitUninterruptibly();
      }
    } finally {
      lock.unlock();
    }
  }

  private void supervise(long firstPauseMillis) {
    lock.lock();
    try {
      if (running && !supervised) {
        long watched = call;
        CANCELLERS.execute(() -> cancelUntilDone(watched, firstPauseMillis));
        supervised = true;
      }
    } finally {
      lock.unlock();
    }
  }

  /** Drivers lose a cancel that comes just before the statement starts, so it is repeated. */
  private void cancelUntilDone(long firstCall, long firstPauseMillis) {
    int failures = 0;
    long pause = firstPauseMillis;
    long blocked = firstCall;
    while ((blocked = claimCancel(blocked, pause)) != 0) {
      try {
        cancellation.cancel();
      } catch (SQLException | RuntimeException e) {
        Level level = failures++ == 0 ? Level.WARNING : Level.FINE;
        logger.log(level, "A statement that is out of budget could not be cancelled", e);
      } finally {
        finishCancel();
      }
      if (failures >= FAILED_CANCELS_BEFORE_ABORT) {
        abort(blocked);
      }
      pause = Math.min(LONGEST_PAUSE_MILLIS, Math.max(FIRST_PAUSE_MILLIS, 2 * pause));
    }
  }

  /**
   * Waits until one call has blocked for a whole pause, and returns its number. Its caller then
   * waits for our cancel. Returns zero once no call is running.
   */
  private long claimCancel(long watched, long pauseMillis) {
    lock.lock();
    try {
      long nanos = MILLISECONDS.toNanos(pauseMillis);
      while (running && (nanos > 0 || watched != call)) {
        if (watched != call) {
          watched = call;
          nanos = MILLISECONDS.toNanos(FIRST_PAUSE_MILLIS);
        }
        nanos = changed.awaitNanos(nanos);
      }
      supervised = running;
      if (!running) {
        return 0;
      }
      if (cancelledCall != call) {
        abortLater(call);
      }
      cancelling = true;
      cancelledCall = call;
      return call;
    } catch (InterruptedException e) {
      supervised = false;
      return 0;
    } finally {
      changed.signalAll();
      lock.unlock();
    }
  }

  private void finishCancel() {
    lock.lock();
    try {
      cancelling = false;
      changed.signalAll();
    } finally {
      lock.unlock();
    }
  }

  /** A cancel sent to a silent database blocks too, so the abort needs a timer of its own. */
  private void abortLater(long blocked) {
    CompletableFuture.delayedExecutor(MILLIS_BEFORE_ABORT, MILLISECONDS, CANCELLERS)
        .execute(() -> abort(blocked));
  }

  private void abort(long blocked) {
    lock.lock();
    try {
      if (!cancellation.mayAbort() || !running || call != blocked || aborting || aborted) {
        return;
      }
      aborting = true;
    } finally {
      lock.unlock();
    }
    boolean done = false;
    try {
      cancellation.abort();
      done = true;
    } catch (SQLException | IOException | RuntimeException e) {
      logger.log(Level.WARNING, "A connection that ignores cancels could not be closed", e);
    } finally {
      lock.lock();
      try {
        aborting = false;
        aborted = done;
        changed.signalAll();
      } finally {
        lock.unlock();
      }
    }
  }
}
