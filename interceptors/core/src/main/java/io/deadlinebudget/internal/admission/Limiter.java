package io.deadlinebudget.internal.admission;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.admission.Ticket.State;
import io.deadlinebudget.policy.Priority;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * The admission of one service. Each call is a {@link Ticket}, which goes to {@link #tryAdmit} and,
 * if that fails, to {@link #arrive}; and in the end, exactly once, to {@link #end}.
 *
 * <p>Any thread may call it, with the time in nanoseconds from any origin. A call that meets no
 * limit waits for no lock. The others share one, so a method returns its decisions for the caller
 * to carry out once the lock is released.
 */
public final class Limiter {
  /** A decision that is yet to be carried out. */
  public record Order(Ticket ticket, Decision decision) {
    /** Carries it out. */
    public void carryOut() {
      ticket.carryOut(decision);
    }
  }

  private final ReentrantLock lock = new ReentrantLock();

  @GuardedBy("lock")
  private final Permits permits = new Permits();

  private volatile boolean leasesToWatch;

  /** Counts a new call, and returns true if it meets no limit and so may run at once. */
  public boolean tryAdmit(Ticket ticket, long now) {
    meter(ticket, true, now);
    if (ticket.method.bottleneck != null || !ticket.shared.tryEnterUnlimited()) {
      return false;
    }
    ticket.method.enter(ticket, now);
    ticket.state = State.UNLIMITED;
    return true;
  }

  /** Takes a call that meets a limit. A decision about it follows, now or later. */
  public List<Order> arrive(Ticket ticket, long now) {
    return decide(
        ticket.shared,
        now,
        permits -> {
          permits.hostReached(ticket.arrivedAt, now);
          permits.arrive(ticket, now);
        });
  }

  /** The request of a call that met a limit is all here. A decision follows, now or later. */
  public List<Order> requestArrived(Ticket ticket, long now) {
    return decide(ticket.shared, now, permits -> permits.requestArrived(ticket, now));
  }

  /** Counts a call that runs whatever is decided, and returns whether it would have been shed. */
  public boolean observe(Ticket ticket, long now) {
    MethodLoad method = ticket.method;
    SharedLimit shared = ticket.shared;
    Bounds bounds = shared.bounds;
    meter(ticket, false, now);
    method.enter(ticket, now);
    ticket.crowded = shared.observed.incrementAndGet() > bounds.ceiling();
    ticket.state = State.OBSERVED;
    Suspicion overload = method.observedOverload;
    if (overload == null && bounds.ceiling() == Bounds.NO_CEILING) {
      return false;
    }
    lock.lock();
    try {
      return (overload != null && method.forecast.wouldShed(ticket, overload.costOfACall(), now))
          || (shared.forecast.wouldShed(ticket, method.meanCall() / bounds.ceiling(), now)
              && ticket.crowded);
    } finally {
      lock.unlock();
    }
  }

  /** The call has run out of time. If it has a permit, it keeps that until its {@link #end}. */
  public List<Order> missed(Ticket ticket, long now) {
    if (isUnlimited(ticket)) {
      countResult(ticket, Result.MISSED);
      return List.of();
    }
    return decide(
        ticket.shared,
        now,
        permits -> {
          if (ticket.state == State.WAITING) {
            permits.leave(ticket, Result.MISSED, now, now);
          } else {
            learn(ticket, Result.MISSED, now);
          }
        });
  }

  /** The call's work is over, and was last known to be under way at {@code endedAt}. */
  public List<Order> end(Ticket ticket, Result result, long endedAt, long now) {
    SharedLimit shared = ticket.shared;
    State state = ticket.state;
    if (state != State.UNLIMITED && state != State.OBSERVED) {
      return decide(
          shared,
          now,
          permits -> {
            learn(ticket, result, now);
            permits.leave(ticket, result, endedAt, now);
          });
    }
    ticket.method.leave(ticket, result, endedAt);
    (state == State.OBSERVED ? shared.observed : shared.running).decrementAndGet();
    // This is read after the permit is back, so a call that starts to wait sees one or the other.
    if (isUnlimited(ticket)
        && shared.waiting == 0
        && (state == State.UNLIMITED || shared.bounds.ceiling() == Bounds.NO_CEILING)) {
      countResult(ticket, result);
      return List.of();
    }
    return decide(
        shared,
        now,
        permits -> {
          learn(ticket, result, now);
          // The forecast needs the time that a call takes when it is not crowded.
          if (state == State.OBSERVED
              && result != Result.NEVER_RAN
              && (!ticket.crowded || ticket.method.meanCall() == 0)) {
            ticket.method.recordServiceTime(endedAt - ticket.since, now);
          }
        });
  }

  /** Puts new bounds in force. The calls that run or wait, and what has been learned, all stay. */
  public List<Order> setBounds(SharedLimit shared, Bounds bounds, long now) {
    return decide(shared, now, permits -> shared.bounds = bounds);
  }

  /** Returns whether {@link #takeBackLeases} is due within {@link MethodLoad#SHORTEST_LEASE}. */
  public boolean hasLeasesToWatch() {
    return leasesToWatch;
  }

  /** Takes the permits of calls that are slow to send their request, if others wait for them. */
  public List<Order> takeBackLeases(long now) {
    lock.lock();
    try {
      permits.takeBackLeases(now);
      return decisions();
    } finally {
      lock.unlock();
    }
  }

  /**
   * Returns the most calls that may run under a setting, or {@code otherwise} if nothing limits.
   */
  public int limitOf(SharedLimit shared, int otherwise) {
    lock.lock();
    try {
      int adaptive = permits.bottlenecks.limitOf(shared);
      return Math.min(shared.bounds.ceiling(), adaptive < 0 ? otherwise : adaptive);
    } finally {
      lock.unlock();
    }
  }

  /**
   * The call that completes a round reviews it, unless the lock is taken: then a later one does.
   */
  private void meter(Ticket ticket, boolean enforced, long now) {
    MethodLoad method = ticket.method;
    if (!ticket.shared.bounds.adapts()) {
      return;
    }
    Priority priority = ticket.priority();
    ticket.shared.priorities.arrived(priority, ticket.budget, now);
    if (method.bottleneck == null
        && method.meter.arrived(ticket.budget, method.inFlight, now)
        && lock.tryLock()) {
      try {
        endRound(ticket, enforced, now);
      } finally {
        lock.unlock();
      }
    }
  }

  @SuppressWarnings("GuardedBy") // The checker does not know that tryLock has taken the lock.
  private void endRound(Ticket ticket, boolean enforced, long now) {
    MethodLoad method = ticket.method;
    if (method.bottleneck == null && method.meter.isRoundComplete(method.inFlight, now)) {
      ticket.shared.methods.add(method);
      Suspicion suspicion = method.endRound(ticket.priority(), ticket.shared.priorities, now);
      if (!enforced) {
        method.observe(suspicion, now);
      } else if (suspicion != null) {
        permits.bottlenecks.suspect(method, ticket.shared, suspicion, now);
      }
    }
  }

  private List<Order> decide(SharedLimit shared, long now, Consumer<Permits> event) {
    lock.lock();
    try {
      event.accept(permits);
      permits.dispatch(shared, now);
      return decisions();
    } finally {
      lock.unlock();
    }
  }

  @GuardedBy("lock")
  private List<Order> decisions() {
    leasesToWatch = permits.hasLeasesToWatch();
    return permits.decisions();
  }

  private static boolean isUnlimited(Ticket ticket) {
    State state = ticket.state;
    return (state == State.UNLIMITED || state == State.OBSERVED)
        && ticket.method.bottleneck == null;
  }

  private static void learn(Ticket ticket, Result result, long now) {
    State state = ticket.state;
    boolean started = state == State.RUNNING || state == State.UNLIMITED || state == State.OBSERVED;
    if (started && countResult(ticket, result)) {
      ticket.method.learn(ticket, result, now);
    }
  }

  /** Returns false if the call's result has been counted before. */
  private static boolean countResult(Ticket ticket, Result result) {
    boolean first = ticket.claimResult();
    if (first && result == Result.MISSED) {
      ticket.method.meter.missed();
    }
    return first;
  }
}
