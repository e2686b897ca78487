package io.deadlinebudget.testing;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Proves that none of some threads can go on until something outside them acts.
 *
 * <p>A thread's state is no proof: one that has been unparked reads as waiting until it gets a
 * core. So each parked thread is unparked once more, which every wait must tolerate, and has to be
 * seen to park anew. By then it has looked at its condition and used up any earlier wake-up. It
 * must also have allocated nothing: a wait that goes on keeps its node, while each new wait makes
 * one. So it is in the same wait, and has woken nobody on the way.
 *
 * <p>Monitors need no such handshake, since HotSpot's {@code notify} itself marks the waiter as
 * blocked. Real time can only make the proof fail, and then it is tried again.
 */
final class Idleness {
  private static final ThreadMXBean JVM = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(250);

  /** Where a thread waits. The handshake changes a parked thread's counts, so they are left out. */
  private record Wait(Thread.State state, boolean parked, @Nullable String lock, long count) {}

  private final List<Thread> threads;
  private final long[] ids;
  private final long[] allocated;

  private Idleness(List<Thread> threads) {
    this.threads = threads;
    this.ids = threads.stream().mapToLong(Thread::getId).toArray();
    this.allocated = JVM.getThreadAllocatedBytes(ids);
  }

  /** Returns true only if all of the threads are idle. False says nothing. */
  static boolean isProven(List<Thread> threads) {
    if (!JVM.isThreadAllocatedMemoryEnabled()) {
      throw new IllegalStateException("a chain needs the JVM to count each thread's allocations");
    }
    return threads.stream().noneMatch(Idleness::isPlainlyBusy) && new Idleness(threads).prove();
  }

  /** Lets the chain's threads have the core. */
  static void pause() {
    LockSupport.parkNanos(20_000);
  }

  private static boolean isPlainlyBusy(Thread thread) {
    return switch (thread.getState()) {
      case WAITING, TIMED_WAITING -> thread.isInterrupted();
      case BLOCKED -> false;
      default -> true;
    };
  }

  private boolean prove() {
    List<Wait> before = waits();
    if (before == null) {
      return false;
    }
    // Twice: the first new park may be one that the thread had decided on before we looked.
    for (int round = 0; round < 2; round++) {
      if (!parkAnew(before)) {
        return false;
      }
    }
    return threads.stream().noneMatch(Idleness::isPlainlyBusy)
        && before.equals(waits())
        && nothingAllocated();
  }

  /** Returns every thread's wait at one instant, or null if some thread is at work. */
  private @Nullable List<Wait> waits() {
    List<Wait> waits = new ArrayList<>();
    for (ThreadInfo thread : JVM.getThreadInfo(ids, 1)) {
      if (thread == null || thread.getStackTrace().length == 0) {
        return null;
      }
      Thread.State state = thread.getThreadState();
      String method = thread.getStackTrace()[0].getMethodName();
      long owner = thread.getLockOwnerId();
      boolean heldByAnother =
          owner != thread.getThreadId() && Arrays.stream(ids).anyMatch(id -> id == owner);
      boolean parked = state != Thread.State.BLOCKED && method.equals("park");
      boolean rests =
          switch (state) {
            case BLOCKED -> heldByAnother;
            case WAITING, TIMED_WAITING ->
                (parked || method.startsWith("wait")) && (owner == -1 || heldByAnother);
            default -> false;
          };
      if (!rests) {
        return null;
      }
      long count = parked ? 0 : thread.getWaitedCount() + thread.getBlockedCount();
      waits.add(new Wait(state, parked, thread.getLockName(), count));
    }
    return waits;
  }

  private boolean parkAnew(List<Wait> waits) {
    long[] counts = Arrays.stream(ids).map(Idleness::parks).toArray();
    for (int i = 0; i < ids.length; i++) {
      if (waits.get(i).parked()) {
        LockSupport.unpark(threads.get(i));
      }
    }
    long start = System.nanoTime();
    for (int i = 0; i < ids.length; i++) {
      while (waits.get(i).parked() && parks(ids[i]) <= counts[i]) {
        if (!nothingAllocated() || System.nanoTime() - start > PATIENCE) {
          return false;
        }
        pause();
      }
    }
    return true;
  }

  private static long parks(long id) {
    ThreadInfo thread = JVM.getThreadInfo(id);
    return thread == null ? -1 : thread.getWaitedCount();
  }

  private boolean nothingAllocated() {
    return Arrays.equals(allocated, JVM.getThreadAllocatedBytes(ids));
  }
}
