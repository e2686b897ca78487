package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Suspicion.Sign;
import io.deadlinebudget.internal.admission.Ticket.Result;
import java.util.Collection;
import java.util.List;

/**
 * How one method fares under a limit. It leaves the limit if it turns out not to wait for the same
 * thing as the others, or if it might do better alone. Not thread-safe.
 */
final class Member {
  private static final int CALLS_IN_A_MEAN = 32;

  private static final int CALLS_THAT_SET_IT_APART = 8;

  /** A budget, or a latency, differs clearly from another if it is this many times as long. */
  private static final double CLEARLY = 1.25;

  private static final double NEARLY_ALL = 0.9;
  private static final double MOST = 0.7;

  /** A check looks at every method of the setting, so few losses cause one. */
  private static final int LOSSES_A_CHECK = 8;

  /** The room that others would leave is a rough figure, so it is rounded up by this factor. */
  private static final double ROOM_TOLERANCE = 1.5;

  /** Behind one queue, no method's calls take less than this share of another's quick ones. */
  private static final double FAR_QUICKER = 0.4;

  private static final int FEWEST_CALLS = 3;

  private static final double MANY = 0.25;

  /** The highest load, which is arrivals over the throughput before the limit, that it can bear. */
  private static final double KEEPING_UP = 1.4;

  private static final double BUSIER = 1.15;
  private static final int CALLS_IN_A_RATE = 16;

  final Suspicion suspicion;
  private final MethodLoad method;
  private final long joinedAt;
  private long arrivals;
  private boolean starved;
  private double shareMissed;
  private int quickBesideTrouble;
  private double shareLost;
  private int losses;
  private int needlessLosses;

  Member(MethodLoad method, Suspicion suspicion, long now) {
    this.joinedAt = now;
    this.method = method;
    this.suspicion = suspicion;
  }

  void arrived() {
    arrivals++;
  }

  void ended(long latency, Result result, List<MethodLoad> members, long now) {
    shareLost -= shareLost / (2 * CALLS_IN_A_MEAN);
    // A miss after a wait in the queue says little about the bottleneck.
    if (result != Result.MISSED || latency > NEARLY_ALL * method.budget()) {
      shareMissed += ((result == Result.MISSED ? 1 : 0) - shareMissed) / CALLS_THAT_SET_IT_APART;
    }
    boolean apart = false;
    for (MethodLoad other : members) {
      apart |=
          result == Result.ANSWERED
              && !other.equals(method)
              && other.member().isFarBehind(latency, now);
    }
    quickBesideTrouble = Math.max(0, quickBesideTrouble + (apart ? 1 : -2));
  }

  private boolean isFarBehind(long latency, long now) {
    long taken = shareMissed > MOST ? method.budget() : method.inFlight.meanAge(now);
    return taken >= Math.min(method.budget(), suspicion.patience()) && taken > 2 * latency;
  }

  /** One of its waiters was shed, or ran out of time. */
  void lost(Collection<MethodLoad> neighbours) {
    starved = method.inFlight.count() == 0;
    shareLost += (1 - shareLost) / (2 * CALLS_IN_A_MEAN);
    if (suspicion.sign() != Sign.COLLAPSE && ++losses % LOSSES_A_CHECK == 0) {
      needlessLosses =
          Math.max(
              0, needlessLosses + (couldOutlast(neighbours) ? LOSSES_A_CHECK : -LOSSES_A_CHECK));
    }
  }

  /** Returns whether its calls are quick while another member's are stuck behind something else. */
  boolean isApart() {
    return quickBesideTrouble >= CALLS_THAT_SET_IT_APART;
  }

  /** Returns whether it last lost a waiter while it had no call of its own in flight. */
  boolean isStarved() {
    return starved;
  }

  /** Returns whether its calls are too quick to have waited in the same queue as the others'. */
  boolean skipsTheQueueOf(List<MethodLoad> members) {
    return method.timedCalls() >= FEWEST_CALLS
        && members.stream().anyMatch(other -> method.meanCall() < FAR_QUICKER * other.quickCall());
  }

  boolean losesMany() {
    return shareLost > MANY;
  }

  /** Returns whether it gets about as many calls as it was finishing, and another clearly more. */
  boolean keepsUpBesideAFlood(List<MethodLoad> members, long now) {
    return arrivals >= CALLS_IN_A_RATE
        && load(now) < KEEPING_UP
        && members.stream().anyMatch(other -> other.member().isBusierThan(this, now));
  }

  private boolean isBusierThan(Member other, long now) {
    double chance = 2 / Math.sqrt((double) Math.min(arrivals, other.arrivals));
    return arrivals >= CALLS_IN_A_RATE
        && load(now) > (BUSIER + chance) * Math.max(1, other.load(now));
  }

  private double load(long now) {
    return (double) arrivals / (suspicion.throughput() * (double) (now - joinedAt));
  }

  /** Returns how many of its calls would be in flight if none had to wait. */
  double permitsNeeded(long now) {
    return (double) arrivals * method.meanCall() / (double) Math.max(1, now - joinedAt);
  }

  /** Returns whether it has lost many calls that might have succeeded with no limit. */
  boolean mightDoBetterAlone() {
    return needlessLosses
        > Math.max(
            CALLS_IN_A_MEAN, Regret.AFFORDABLE * suspicion.arrivalRate() * suspicion.patience());
  }

  /**
   * With no limit, calls with shorter budgets give up first and leave their place to this method.
   * That answers more calls if they are the slower ones, and if their place is enough.
   */
  private boolean couldOutlast(Collection<MethodLoad> neighbours) {
    double room = 0;
    for (MethodLoad other : neighbours) {
      if (CLEARLY * other.budget() < method.budget() && other.latency() > method.latency()) {
        room += other.inFlight.count();
      }
    }
    return method.inFlight.count() * shareLost < ROOM_TOLERANCE * room * (1 - shareLost);
  }
}
