package io.deadlinebudget.internal.admission;

import io.deadlinebudget.policy.Admission;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What the methods under one setting share: a ceiling on the calls that run, and a bound on those
 * that wait. The limiter's lock guards all but the atomic and volatile fields.
 */
public final class SharedLimit {
  /**
   * The numbers of one setting.
   *
   * @param min the lowest that a method's adaptive limit goes
   * @param ceiling the most calls that run at once. If it equals {@code min}, nothing adapts
   * @param stretches whether an adaptive limit's queue may pass its bound with calls that can
   *     finish
   */
  public record Bounds(int min, int ceiling, int queueBound, boolean stretches) {
    /** The ceiling of a setting that has none. */
    static final int NO_CEILING = Integer.MAX_VALUE;

    /** The bounds of a setting that is gone, which let all its waiters run. */
    public static final Bounds OPEN = new Bounds(NO_CEILING, NO_CEILING, Integer.MAX_VALUE, false);

    /** Returns the numbers of a setting. A queue bound that the user has chosen is strict. */
    public static Bounds of(Admission admission) {
      return new Bounds(
          admission.minConcurrency(),
          admission.hasCeiling() ? admission.maxConcurrency() : NO_CEILING,
          admission.queueBound(),
          !hasChosenQueueBound(admission));
    }

    /** Returns whether a setting has a queue bound other than the default. */
    public static boolean hasChosenQueueBound(Admission admission) {
      return admission.queueBound() != Admission.adaptive().queueBound();
    }

    boolean adapts() {
      return min < ceiling;
    }
  }

  final WaitQueue queue = new WaitQueue();
  final AtomicInteger running = new AtomicInteger();
  final AtomicInteger observed = new AtomicInteger();

  /** The methods that have been reviewed for an adaptive limit. */
  final Set<MethodLoad> methods = new LinkedHashSet<>();

  final Priorities priorities = new Priorities();

  final Forecast forecast = new Forecast();

  volatile Bounds bounds;

  /** The calls that wait, for the ceiling or for their method's limit. */
  volatile int waiting;

  /** Starts with those bounds, which {@link Limiter#setBounds} can change. */
  public SharedLimit(Bounds bounds) {
    this.bounds = bounds;
  }

  /** Returns how many calls hold a permit, or run without one because they are only observed. */
  public int running() {
    return running.get() + observed.get();
  }

  /** Returns how many calls wait. */
  public int waiting() {
    return waiting;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the holder of the lock writes it.
  void countWaiters(int change) {
    waiting += change;
  }

  boolean hasRoom() {
    return running.get() < bounds.ceiling;
  }

  /**
   * Takes a permit without the lock, if the ceiling is far off. Such a permit has no lease, so half
   * of them are kept for the calls that can lose theirs.
   */
  boolean tryEnterUnlimited() {
    Bounds present = bounds;
    if (!present.adapts()) {
      return false;
    }
    if (running.incrementAndGet() <= present.ceiling / 2) {
      return true;
    }
    running.decrementAndGet();
    return false;
  }
}
