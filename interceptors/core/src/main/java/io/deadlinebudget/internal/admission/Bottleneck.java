package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.AdaptiveLimit.Phase;
import io.deadlinebudget.policy.Priority;
import java.util.ArrayList;
import java.util.List;

/**
 * An adaptive limit with its queue, and the methods under it: one, or several whose backlogs grew
 * at the same time. Not thread-safe.
 */
final class Bottleneck {
  private static final int MISSES_A_SECOND = 16;

  final SharedLimit shared;
  final Suspicion cause;
  final AdaptiveLimit limit;
  final WaitQueue queue;
  final List<MethodLoad> methods = new ArrayList<>();

  private boolean spilling;
  private long missesCountedAt;
  private int missesBefore;

  Bottleneck(SharedLimit shared, Suspicion cause, long now) {
    this.shared = shared;
    this.cause = cause;
    this.limit = new AdaptiveLimit(cause, now);
    this.queue = new WaitQueue();
  }

  int inFlight() {
    int calls = 0;
    for (MethodLoad method : methods) {
      calls += method.inFlight.count();
    }
    return calls;
  }

  boolean hasRoom(long now) {
    return limit.hasRoom(inFlight(), now);
  }

  Ticket nextWaiter() {
    return limit.wantsNewest() ? queue.newest() : queue.next();
  }

  /**
   * Returns whether a full queue may let its next call past the limit. A backlog can be longer than
   * the queue and still finish in time, as it would with no admission. That is not worth the
   * deadlines of other calls, nor any risk for calls of a low priority.
   */
  boolean maySpill(long now) {
    if (!spilling || now - missesCountedAt > SECONDS.toNanos(1)) {
      spilling = true;
      missesCountedAt = now;
      missesBefore = shared.missed.get();
    }
    return shared.bounds.spills()
        && !queue.isOverloaded()
        && queue.last().priority().compareTo(Priority.NORMAL) <= 0
        && shared.missed.get() - missesBefore < MISSES_A_SECOND
        && limit.latencyAt(inFlight()) < (double) queue.next().remaining(now);
  }

  /** Returns whether the limit is failing to hold latency down, as when others flood its pool. */
  boolean isInTrouble(long now) {
    return !methods.isEmpty()
        && (cause.mayShareALimit() || (limit.phase() == Phase.PROVEN && !cause.hasHits()))
        && limit.isInTrouble(now);
  }

  /** Returns the state of things that a new trial would start from. */
  Suspicion present() {
    return limit.phase() == Phase.PROVEN
        ? cause.with(Math.max(1, inFlight()), limit.latency())
        : cause;
  }

  /** Lets go of a method that has come under another setting. */
  void release(MethodLoad method, long now) {
    methods.remove(method);
    method.leaveBottleneck(true, now);
  }

  /** Brings the limit up to date. Returns whether any method has left it. */
  boolean review(double share, long now) {
    limit.review(queue, share, Math.max(0, shared.running() - inFlight()), now);
    boolean over =
        limit.phase() == Phase.NOT_NEEDED
            || limit.phase() == Phase.NO_HELP
            || !shared.bounds.adapts();
    boolean left = false;
    for (int i = methods.size() - 1; i >= 0; i--) {
      MethodLoad method = methods.get(i);
      if (over || (methods.size() > 1 && method.isNoQuickerForItsLimit())) {
        methods.remove(i);
        method.leaveBottleneck(over && limit.phase() != Phase.NO_HELP, now);
        left = true;
      }
    }
    return left;
  }

  /** The calls that still hang when a stall ends may never return, so they stop counting. */
  void writeOffCallsInFlight() {
    methods.forEach(method -> method.inFlight = new InFlight());
  }
}
