package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.Nullable;

/** One call, as {@link Permits} sees it. Guarded by whatever guards the {@code Permits}. */
public abstract class Ticket {
  public enum State {
    NEW,
    /** In the queue. */
    WAITING,
    /** Holds a permit on a lease, until its request arrives. */
    INVITED,
    /** Lost its permit, because its request was too slow to arrive. */
    LAPSED,
    /** Holds a permit until its work ends. */
    RUNNING,
    DONE
  }

  public enum Decision {
    /** The request may be read. */
    INVITE,
    /** The request is here already, and the handler may run. */
    RUN,
    SHED_OVERLOAD,
    SHED_CANNOT_FINISH
  }

  public final Method method;
  private final long arrivedAt;
  public final long budget;

  public State state = State.NEW;
  public boolean hasRequest;
  public boolean waited;
  public boolean probe;

  /** When it got its permit. */
  public long since;

  /** The service time that it was last judged by. */
  public long needed;

  public @Nullable Ticket older;
  public @Nullable Ticket newer;

  /** A call with no deadline has a budget of {@link Long#MAX_VALUE}. */
  public Ticket(Method method, long now, long budget) {
    this.method = method;
    this.arrivedAt = now;
    this.budget = budget;
  }

  public final long age(long now) {
    return now - arrivedAt;
  }

  public final long remaining(long now) {
    return budget - Math.max(0, age(now));
  }

  /** Acts on a decision. Never called by {@link Permits} itself, so never under its lock. */
  public abstract void carryOut(Decision decision);
}
