package io.deadlinebudget.testing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.function.Executable;

/**
 * Runs a test on the chain's threads, and moves time to the next timer whenever they are all idle.
 * JUnit's thread calls {@link #run} and {@link #stop}; any thread may call the rest.
 */
final class Driver {
  /** A channel to a service that is not there sets reconnect timers for ever. */
  private static final Duration LONGEST_TEST = Duration.ofDays(7);

  private final VirtualTime time = new VirtualTime();
  private final AtomicReference<Throwable> failure = new AtomicReference<>();
  private final Workers workers = new Workers(this::fail);
  private final Executor executor = new TimedExecutor(workers, time.scheduler());

  VirtualTime time() {
    return time;
  }

  Executor executor() {
    return executor;
  }

  boolean ownsCurrentThread() {
    return workers.ownsCurrentThread();
  }

  /** Fails the test, unless something else has already. */
  void fail(Throwable cause) {
    failure.compareAndSet(null, cause);
  }

  void run(Executable test) throws Throwable {
    AtomicBoolean done = new AtomicBoolean();
    workers.execute(
        () -> {
          try {
            test.execute();
          } catch (Throwable thrown) {
            fail(thrown);
          } finally {
            done.set(true);
          }
        });
    // A handler's failure gets here after its caller's answer, so the end waits for idleness too.
    while (failure.get() == null) {
      if (Thread.interrupted()) {
        throw new InterruptedException(report("the chain was still busy"));
      } else if (!workers.areIdle()) {
        Idleness.pause();
      } else if (done.get() || failure.get() != null) {
        break;
      } else {
        runNextTimer();
      }
    }
    Throwable thrown = failure.getAndSet(null);
    if (thrown != null) {
      throw thrown;
    }
  }

  /** Blocks until {@code amount} of virtual time has passed, or {@code wake} opens earlier. */
  void sleep(Duration amount, CountDownLatch wake) {
    Future<?> timer =
        time.scheduler().schedule(wake::countDown, NANOSECONDS.convert(amount), NANOSECONDS);
    try {
      await(wake);
    } finally {
      timer.cancel(false);
    }
  }

  static void await(CountDownLatch wake) {
    try {
      wake.await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Status.CANCELLED.withDescription("Thread interrupted").asRuntimeException();
    }
  }

  void stop() throws InterruptedException {
    if (!workers.stop()) {
      throw new AssertionError(report("some of the chain's threads ignore interrupts"));
    }
  }

  private void runNextTimer() {
    if (time.pendingTimers() == 0) {
      throw new AssertionError(
          report(
              "the chain is stuck: every thread waits and no timer is set. Give the call a"
                  + " deadline, and run all work on chain.executor()"));
    }
    if (time.elapsed().compareTo(LONGEST_TEST) > 0) {
      throw new AssertionError(
          report(
              "the chain is stuck: a test may last a week. Give the call a deadline, and serve its target"));
    }
    workers.execute(time::runNextTimer);
  }

  private String report(String problem) {
    return "after %d ms of virtual time, %s\n%s"
        .formatted(time.elapsed().toMillis(), problem, workers.describe());
  }
}
