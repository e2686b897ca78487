package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.Nullable;

/** One call, as {@link Permits} sees it. Guarded by whatever guards the {@code Permits}. */
abstract class Ticket {
  enum State {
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

  enum Decision {
    /** The request may be read. */
    INVITE,
    /** The request is here already, and the handler may run. */
    RUN,
    SHED_OVERLOAD,
    SHED_CANNOT_FINISH
  }

  final Method method;
  private final long arrivedAt;
  final long budget;

  State state = State.NEW;
  boolean hasRequest;
  boolean waited;
  boolean probe;

  /** When it got its permit. */
  long since;

  /** The service time that it was last judged by. */
  long needed;

  @Nullable Ticket older;
  @Nullable Ticket newer;

  /** A call with no deadline has a budget of {@link Long#MAX_VALUE}. */
  Ticket(Method method, long now, long budget) {
    this.method = method;
    this.arrivedAt = now;
    this.budget = budget;
  }

  final long age(long now) {
    return now - arrivedAt;
  }

  final long remaining(long now) {
    return budget - Math.max(0, age(now));
  }

  /** Acts on a decision. Never called by {@link Permits} itself, so never under its lock. */
  abstract void carryOut(Decision decision);
}
