package io.deadlinebudget.check.advice;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * Runs updates one at a time and in order, without making a call's thread wait for another thread.
 * One that finds the lock taken leaves its update for whoever comes next. Thread-safe.
 */
final class Backlog {
  /** With more updates left behind, threads do wait. Dropping one would leave a request open. */
  static final int MOST_LEFT = 50_000;

  /** A call's thread does only a little of what others have left. */
  private static final int SHARE = 16;

  private final Lock lock = new ReentrantLock();
  private final Queue<Runnable> left = new ConcurrentLinkedQueue<>();
  private final AtomicInteger size = new AtomicInteger();

  void submit(Runnable update) {
    left.add(update);
    if (size.incrementAndGet() > MOST_LEFT) {
      lock.lock();
    } else if (!lock.tryLock()) {
      return;
    }
    try {
      runOldest(SHARE);
    } finally {
      lock.unlock();
    }
  }

  /** Returns what the reader makes of the state after all updates so far. */
  <T> T read(Supplier<T> reader) {
    lock.lock();
    try {
      runOldest(left.size());
      return reader.get();
    } finally {
      lock.unlock();
    }
  }

  private void runOldest(int most) {
    for (int i = 0; i < most && !left.isEmpty(); i++) {
      size.decrementAndGet();
      left.remove().run();
    }
  }
}
