package io.deadlinebudget.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.deadlinebudget.Budget;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.SQLTimeoutException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Stops blocking work when its scope ends.
 *
 * <p>One thread at a time calls {@link #run}, and any may {@link #close}. The timer or transport
 * thread that ends the scope only hands over to a thread of {@link #STOPPERS}, since a driver's
 * cancel blocks. A stop begins only while the work runs, and neither {@code run} nor {@code close}
 * returns while one is under way, so it cannot reach what the connection does next. {@link #lock}
 * guards the flags, and is never held during the work or a stop.
 */
final class Watch implements AutoCloseable {
  /** A blocking JDBC call. */
  interface Work<T> {
    @Nullable T run() throws SQLException;
  }

  /** A way to end blocking work from another thread. */
  interface Stopper {
    /** Makes the work fail soon. It may block, and is called again while the work goes on. */
    void stop() throws SQLException;

    /** Removes what the stops have left behind. Called on the work's thread, after the last. */
    void cleanUp() throws SQLException;
  }

  private static final Logger logger = Logger.getLogger(Watch.class.getName());
  private static final long FIRST_PAUSE_MILLIS = 50;
  private static final long LONGEST_PAUSE_MILLIS = 1000;

  /** There is at most one busy thread for each thread that is blocked in JDBC past its budget. */
  private static final Executor STOPPERS =
      Executors.newCachedThreadPool(
          task -> {
            Thread thread = new Thread(null, task, "deadline-budget-jdbc-cancel", 0, false);
            thread.setDaemon(true);
            return thread;
          });

  private final Budget.Scope scope;
  private final Stopper stopper;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private boolean running;
  private boolean stopping;
  private boolean stopped;
  private volatile @Nullable SQLException lastFailure;

  private Watch(Budget.Scope scope, Stopper stopper) {
    this.scope = scope;
    this.stopper = stopper;
  }

  /** Opens a scope and watches it. Returns null if nothing could ever end the work. */
  static @Nullable Watch open(String name, HopPolicy policy, Stopper stopper) throws SQLException {
    Context caller = Context.current();
    boolean timed = caller.getDeadline() != null || policy.defaultTimeout().isPresent();
    if (!timed && caller.equals(Context.ROOT)) {
      return null;
    }
    Budget.Scope scope;
    try {
      // A stream has no deadline, and so gets no cap, but its caller can still leave.
      scope = Budget.current().open(name, timed ? policy : HopPolicy.defaults());
    } catch (StatusRuntimeException refusal) {
      throw translate(refusal);
    }
    Watch watch = new Watch(scope, stopper);
    Context context = scope.leave();
    if (scope.isEnforced()) {
      context.addListener(unused -> watch.onScopeEnd(), Runnable::run);
    }
    return watch;
  }

  /** Runs the work unless the scope is over. A result stands even if late: it has taken effect. */
  <T> @Nullable T run(Work<T> work) throws SQLException {
    SQLException thrown;
    begin();
    try {
      // Checked after begin(), so that an end is seen either here or by the listener.
      if (scope.isEnforced() && scope.isOver()) {
        throw translate(scope.failure());
      }
      try {
        return work.run();
      } catch (SQLException e) {
        thrown = e;
        lastFailure = e;
      }
    } finally {
      end();
      cleanUpIfStopped();
    }
    if (!wasStopped()) {
      throw thrown;
    }
    SQLException failure = translate(scope.failure());
    failure.setNextException(thrown);
    throw failure;
  }

  @Override
  public void close() {
    end();
    scope.close(lastFailure);
  }

  private void begin() {
    lock.lock();
    try {
      running = true;
    } finally {
      lock.unlock();
    }
  }

  private void end() {
    lock.lock();
    try {
      running = false;
      changed.signalAll();
      while (stopping) {
        changed.awaitUninterruptibly();
      }
    } finally {
      lock.unlock();
    }
  }

  private void cleanUpIfStopped() {
    try {
      if (wasStopped()) {
        stopper.cleanUp();
      }
    } catch (SQLException e) {
      logger.log(Level.FINE, "The connection was closed along with its statement", e);
    }
  }

  private boolean wasStopped() {
    lock.lock();
    try {
      return stopped;
    } finally {
      lock.unlock();
    }
  }

  private void onScopeEnd() {
    lock.lock();
    try {
      if (!running) {
        return;
      }
    } finally {
      lock.unlock();
    }
    STOPPERS.execute(this::stopUntilDone);
  }

  /** Drivers lose a cancel that comes just before the statement starts, so it is repeated. */
  private void stopUntilDone() {
    Level level = Level.WARNING;
    long pause = 0;
    while (claimStopAfter(pause)) {
      try {
        stopper.stop();
      } catch (SQLException | RuntimeException e) {
        logger.log(level, "A statement that is out of budget could not be cancelled", e);
        level = Level.FINE;
      } finally {
        releaseStop();
      }
      pause = Math.min(LONGEST_PAUSE_MILLIS, Math.max(FIRST_PAUSE_MILLIS, 2 * pause));
    }
  }

  /** Returns whether the work still runs after the pause. If so, it now waits for our stop. */
  private boolean claimStopAfter(long pauseMillis) {
    lock.lock();
    try {
      long nanos = MILLISECONDS.toNanos(pauseMillis);
      while (running && nanos > 0) {
        nanos = changed.awaitNanos(nanos);
      }
      stopping = running;
      stopped |= running;
      return running;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    } finally {
      lock.unlock();
    }
  }

  private void releaseStop() {
    lock.lock();
    try {
      stopping = false;
      changed.signalAll();
    } finally {
      lock.unlock();
    }
  }

  /** The SQL states are those of SQL/CLI for "timeout expired" and "operation canceled". */
  private static SQLException translate(StatusRuntimeException failure) {
    return failure.getStatus().getCode() == Status.Code.DEADLINE_EXCEEDED
        ? new SQLTimeoutException(failure.getMessage(), "HYT00", failure)
        : new SQLNonTransientException(failure.getMessage(), "HY008", failure);
  }
}
