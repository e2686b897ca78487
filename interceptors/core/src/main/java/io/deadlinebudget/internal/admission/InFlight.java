package io.deadlinebudget.internal.admission;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Counts a method's calls in flight. Any thread may call it, and none takes a lock. */
final class InFlight {
  private final AtomicInteger count = new AtomicInteger();

  /** It may overflow, which the subtraction in {@link #meanAge} undoes. */
  private final AtomicLong sumOfStarts = new AtomicLong();

  void add(long start) {
    count.incrementAndGet();
    sumOfStarts.addAndGet(start);
  }

  void remove(long start) {
    count.decrementAndGet();
    sumOfStarts.addAndGet(-start);
  }

  int count() {
    return count.get();
  }

  /** It can be far off if a call comes or goes meanwhile, so the caller must bound it. */
  long meanAge(long now) {
    int calls = count();
    return calls == 0 ? 0 : (calls * now - sumOfStarts.get()) / calls;
  }
}
