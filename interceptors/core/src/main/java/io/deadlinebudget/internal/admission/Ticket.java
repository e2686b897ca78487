package io.deadlinebudget.internal.admission;

import io.deadlinebudget.policy.Priority;
import org.jspecify.annotations.Nullable;

/**
 * One call, as the {@link Limiter} sees it. A protocol extends it to carry decisions out.
 *
 * <p>The limiter's lock guards the fields, except those of a call that met no limit, which are
 * written only before its state is.
 */
public abstract class Ticket {
  /** What the limiter asks of a call. */
  public enum Decision {
    /** It has a permit, and its request may be read. */
    INVITE,
    /** It has a permit, its request is here already, and its handler may run. */
    RUN,
    /** It must be refused, because others need the capacity. */
    SHED,
    /** It must be refused, because others wait and it came with too little time to finish. */
    TOO_SHORT
  }

  /** How a call went. */
  public enum Result {
    /** It was answered in time. */
    ANSWERED,
    /** It failed or was cancelled, with time to spare. */
    FAILED,
    /** It ran out of time. */
    MISSED,
    /** Its handler never ran, so it says nothing about the server. */
    NEVER_RAN
  }

  enum State {
    NEW,
    /** It met no limit, and is only counted. */
    UNLIMITED,
    /** It is only observed, and takes no permit. */
    OBSERVED,
    WAITING,
    /** It holds a permit on a lease, until its request arrives. */
    INVITED,
    /** It lost its permit, because its request was too slow to arrive. */
    LAPSED,
    RUNNING,
    DONE
  }

  final MethodLoad method;
  final SharedLimit shared;
  final long arrivedAt;
  final long budget;

  volatile State state = State.NEW;
  boolean hasRequest;

  /** Whether an observed call found the limit's permits all taken. */
  boolean crowded;

  /** When it got past its method's limit. */
  long since;

  /** When it got its permit, which is later if it had to wait for a ceiling. */
  long grantedAt;

  @Nullable InFlight countedIn;
  @Nullable Sample sample;
  WaitQueue.@Nullable Place place;

  private boolean resultKnown;

  /**
   * Makes the ticket of a call that has just arrived.
   *
   * @param budget the time from its arrival to its deadline, or {@link Long#MAX_VALUE}
   * @param hasRequest false if {@link Limiter#requestArrived} will say when the handler could start
   */
  protected Ticket(
      MethodLoad method, SharedLimit shared, long arrivedAt, long budget, boolean hasRequest) {
    this.hasRequest = hasRequest;
    this.method = method;
    this.shared = shared;
    this.arrivedAt = arrivedAt;
    this.budget = Math.max(1, Math.min(budget, MethodLoad.LONGEST_BUDGET));
  }

  /** Returns the priority of the call's request. */
  protected abstract Priority priority();

  /** Returns the cohort of the call's request, from 0 to 127. The highest are shed first. */
  protected abstract int cohort();

  /** Returns something that is equal for the calls of one caller. */
  protected abstract Object caller();

  /** Acts on a decision. Never called under the limiter's lock. */
  protected abstract void carryOut(Decision decision);

  /** Returns what is known of the call's method. */
  public final MethodLoad method() {
    return method;
  }

  final long remaining(long now) {
    return budget - (now - arrivedAt);
  }

  /** Returns whether it still had more than that share of its budget when it got past its limit. */
  final boolean startedWith(double share) {
    return remaining(since) > share * (double) budget;
  }

  final boolean hadMostOfItsBudget(long time) {
    return time - arrivedAt < budget / 4;
  }

  /** A call can miss its deadline and end later, on another thread. Only the first counts. */
  final synchronized boolean claimResult() {
    boolean first = !resultKnown;
    resultKnown = true;
    return first;
  }
}
