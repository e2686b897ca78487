package io.deadlinebudget.testing;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** In each hand-over, all threads read as waiting for a moment. Time must not move then. */
class IdlenessTest {
  private static final int HAND_OVERS = 1_000;

  @RegisterExtension final Chain chain = new Chain();
  private final Object monitor = new Object();
  private int turn;

  @BeforeEach
  void setATimerThatMustNotRun() {
    var unused = chain.scheduler().schedule(() -> {}, 1, MINUTES);
  }

  @Test
  void timeStandsStillWhileThreadsHandOverThroughQueues() throws Exception {
    BlockingQueue<Integer> there = new LinkedBlockingQueue<>();
    BlockingQueue<Integer> back = new LinkedBlockingQueue<>();
    var unused = start(() -> repeat(() -> back.add(there.take())));
    repeat(() -> there.add(1) && back.take() == 1);
    assertThat(chain.elapsed()).isZero();
  }

  @Test
  void timeStandsStillWhileThreadsHandOverThroughSemaphores() throws Exception {
    Semaphore there = new Semaphore(0);
    Semaphore back = new Semaphore(1);
    var other = start(() -> repeat(() -> pass(there, back)));
    repeat(() -> pass(back, there));
    other.join();
    assertThat(chain.elapsed()).isZero();
  }

  @Test
  void timeStandsStillWhileThreadsHandOverThroughAMonitor() throws Exception {
    var other = start(() -> repeat(() -> takeTurn(1)));
    repeat(() -> takeTurn(0));
    other.join();
    assertThat(chain.elapsed()).isZero();
  }

  @Test
  void timeStandsStillWhileShortTasksCompleteFutures() {
    for (int i = 0; i < HAND_OVERS / 10; i++) {
      start(() -> 1).join();
    }
    assertThat(chain.elapsed()).isZero();
  }

  @Test
  void timeStandsStillWhileAThreadSleepsInRealTime() throws Exception {
    Thread.sleep(20);
    assertThat(chain.elapsed()).isZero();
  }

  /** The proof for monitors rests on this. */
  @Test
  void aNotifiedThreadReadsAsBlockedAtOnce() throws Exception {
    CompletableFuture<Thread> waiter = new CompletableFuture<>();
    var other = start(() -> waiter.complete(Thread.currentThread()) && takeTurn(1));
    chain.sleep(Duration.ZERO);
    Thread thread = waiter.join();
    assertThat(thread.getState()).isEqualTo(Thread.State.WAITING);
    synchronized (monitor) {
      takeTurn(0);
      assertThat(thread.getState()).isEqualTo(Thread.State.BLOCKED);
    }
    other.join();
  }

  @Test
  void timeMovesWhileThreadsWaitForLocksThatASleeperHolds() throws Exception {
    Lock lock = new ReentrantLock();
    Callable<Boolean> sleepInTurn =
        () -> {
          synchronized (monitor) {
            chain.sleep(ofSeconds(1));
          }
          lock.lock();
          try {
            chain.sleep(ofSeconds(5));
          } finally {
            lock.unlock();
          }
          return true;
        };
    CompletableFuture.allOf(start(sleepInTurn), start(sleepInTurn)).get(1, MINUTES);
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(11));
  }

  private boolean takeTurn(int mine) throws InterruptedException {
    synchronized (monitor) {
      while (turn != mine) {
        monitor.wait();
      }
      turn = 1 - mine;
      monitor.notifyAll();
      return true;
    }
  }

  private static boolean pass(Semaphore from, Semaphore to) throws InterruptedException {
    from.acquire();
    to.release();
    return true;
  }

  private static boolean repeat(Callable<Boolean> step) throws Exception {
    for (int i = 0; i < HAND_OVERS; i++) {
      assertThat(step.call()).isTrue();
    }
    return true;
  }

  private <T> CompletableFuture<T> start(Callable<T> work) {
    return CompletableFuture.supplyAsync(
        () -> {
          try {
            return work.call();
          } catch (Exception e) {
            throw new CompletionException(e);
          }
        },
        chain.executor());
  }
}
