package io.deadlinebudget.internal.admission;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.internal.admission.Limiter.Order;
import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.admission.Ticket.State;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Moves calls past their two limits: first an adaptive one, if the method has any, and then the
 * ceiling that it shares with other methods. Each has a queue. Not thread-safe, and it calls
 * nobody: after each event its owner takes the {@link #decisions}.
 */
final class Permits {
  final Bottlenecks bottlenecks = new Bottlenecks();

  /** The calls whose permit is on a lease. */
  private final Set<Ticket> invited = new LinkedHashSet<>();

  private final List<Order> orders = new ArrayList<>();
  private int waiting;
  private long hostReached;
  private long hostDelay;

  void arrive(Ticket ticket, long now) {
    Bottleneck bottleneck = ticket.method.bottleneck;
    if (bottleneck != null && !bottleneck.shared.equals(ticket.shared)) {
      bottleneck.release(ticket.method, now);
      bottleneck = null;
    }
    if (bottleneck == null) {
      passAdaptiveLimit(ticket, now);
      return;
    }
    ticket.method.member().arrived();
    bottleneck.limit.arrived(ticket.shared.bounds.min());
    double rank = bottleneck.queue.arrived(ticket, now);
    if (bottleneck.queue.size() == 0 && bottleneck.hasRoom(now)) {
      passAdaptiveLimit(ticket, now);
    } else {
      enqueue(bottleneck.queue, ticket, rank, now);
    }
  }

  void requestArrived(Ticket ticket, long now) {
    ticket.hasRequest = true;
    if (ticket.state == State.LAPSED) {
      arrive(ticket, now);
    } else if (ticket.state == State.INVITED) {
      invited.remove(ticket);
      ticket.state = State.RUNNING;
      orders.add(new Order(ticket, Decision.RUN));
    }
  }

  /** The call gives up its permit or its place. Harmless if it has neither. */
  void leave(Ticket ticket, Result result, long endedAt, long now) {
    State state = ticket.state;
    ticket.state = State.DONE;
    if (state == State.WAITING) {
      WaitQueue queue = dequeue(ticket);
      if (result == Result.MISSED) {
        lost(queue, ticket, now);
      }
    } else if (state == State.INVITED || state == State.RUNNING) {
      invited.remove(ticket);
      ticket.shared.running.decrementAndGet();
      ticket.shared.queue.permitReturned();
      Bottleneck bottleneck = ticket.method.bottleneck;
      if (bottleneck != null) {
        bottleneck.queue.permitReturned();
      }
    }
    Result ofHandler = state == State.RUNNING ? result : Result.NEVER_RAN;
    if (ofHandler != Result.NEVER_RAN && ticket.method.isTypical(ticket)) {
      ticket.method.recordServiceTime(endedAt - ticket.grantedAt, now);
    }
    if (ticket.sample != null && ofHandler == Result.NEVER_RAN) {
      ticket.method.learn(ticket, ofHandler, now);
    }
    ticket.method.leave(ticket, ofHandler, endedAt);
  }

  /** Returns whether {@link #takeBackLeases} may have work to do soon. */
  boolean hasLeasesToWatch() {
    return waiting > 0 && !invited.isEmpty();
  }

  /** Takes the permits of calls that are slow to send their request, if others wait for them. */
  void takeBackLeases(long now) {
    for (Ticket slow : List.copyOf(invited)) {
      if (slow.shared.waiting > 0 && hasLapsed(slow, now)) {
        leave(slow, Result.NEVER_RAN, now, now);
        slow.state = State.LAPSED;
        dispatch(slow.shared, now);
      }
    }
  }

  /** A request that waits for one of the server's own threads is not its client's fault. */
  private boolean hasLapsed(Ticket ticket, long now) {
    long held = now - ticket.grantedAt;
    return held >= MethodLoad.LONGEST_LEASE + 2 * hostDelay
        || (hostReached - ticket.grantedAt >= 0 && held >= ticket.method.lease() + 2 * hostDelay);
  }

  /** The server has found a thread for something that it was given at that time. */
  void hostReached(long givenAt, long now) {
    hostReached = givenAt;
    hostDelay = now - givenAt;
  }

  /** Brings the limits up to date, sheds the calls that must go, and hands out free permits. */
  void dispatch(SharedLimit shared, long now) {

    shedLosers(shared.queue, true, now);
    grantFreePermits(shared, now);
    for (Bottleneck bottleneck : bottlenecks.all()) {
      if (bottleneck.methods.isEmpty() || bottleneck.review(now)) {
        moveWaitersThatHaveLeft(bottleneck, now);
      }
      for (Ticket due; (due = bottleneck.lastChance(now)) != null; ) {
        startWaiter(due, now);
      }
      shedLosers(bottleneck.queue, bottleneck.limit.knowsCapacity(), now);
      while (bottleneck.queue.size() > 0 && bottleneck.hasRoom(now)) {
        startWaiter(bottleneck.nextWaiter(), now);
      }
      // A call that needs no lock may have ended while a waiter was between the two queues.
      grantFreePermits(bottleneck.shared, now);
    }
    bottlenecks.all().removeIf(bottleneck -> bottleneck.methods.isEmpty());
  }

  private void grantFreePermits(SharedLimit shared, long now) {
    while (shared.queue.size() > 0 && shared.hasRoom()) {
      Ticket next = shared.queue.next();
      dequeue(next);
      grant(next, now);
    }
  }

  private void moveWaitersThatHaveLeft(Bottleneck from, long now) {
    for (Ticket waiter : from.queue.waiters()) {
      if (waiter.state == State.WAITING && !from.equals(waiter.method.bottleneck)) {
        dequeue(waiter);
        arrive(waiter, now);
      }
    }
  }

  /** Returns the decisions made since the last time it was called. */
  List<Order> decisions() {
    List<Order> taken = orders.isEmpty() ? List.of() : List.copyOf(orders);
    orders.clear();
    return taken;
  }

  private void startWaiter(Ticket ticket, long now) {
    dequeue(ticket);
    passAdaptiveLimit(ticket, now);
  }

  private void passAdaptiveLimit(Ticket ticket, long now) {
    MethodLoad method = ticket.method;
    method.enter(ticket, now);
    Bottleneck bottleneck = method.bottleneck;
    if (bottleneck != null) {
      bottleneck.queue.granted();
      ticket.sample =
          bottleneck.limit.started(bottleneck.inFlight(), bottleneck.queue.size() > 0, now);
    }
    SharedLimit shared = ticket.shared;
    double rank =
        shared.bounds.ceiling() == Bounds.NO_CEILING ? 0 : shared.queue.arrived(ticket, now);
    if (shared.queue.size() == 0 && shared.hasRoom()) {
      grant(ticket, now);
    } else {
      enqueue(shared.queue, ticket, rank, now);
    }
  }

  private void grant(Ticket ticket, long now) {
    ticket.shared.queue.granted();
    ticket.shared.running.incrementAndGet();
    ticket.grantedAt = now;
    if (ticket.hasRequest) {
      ticket.state = State.RUNNING;
      orders.add(new Order(ticket, Decision.RUN));
    } else {
      ticket.state = State.INVITED;
      invited.add(ticket);
      orders.add(new Order(ticket, Decision.INVITE));
    }
  }

  private void enqueue(WaitQueue queue, Ticket ticket, double rank, long now) {
    boolean tooShort =
        queue.isOverloaded()
            && ticket.hadMostOfItsBudget(now)
            && ticket.remaining(now) < ticket.method.quickCall();
    ticket.state = State.WAITING;
    queue.add(ticket, rank, now);
    waiting++;
    ticket.shared.countWaiters(1);
    if (tooShort && queue.size() > 1) {
      shed(ticket, Decision.TOO_SHORT, now);
    } else if (ticket.shared.waiting > ticket.shared.bounds.queueBound()) {
      overflow(queue, ticket, now);
    }
  }

  private void overflow(WaitQueue queue, Ticket newcomer, long now) {
    Bottleneck bottleneck = newcomer.method.bottleneck;
    if (bottleneck != null
        && queue.equals(bottleneck.queue)
        && bottleneck.hasTimeFor(newcomer, now)) {
      return;
    }
    // The bound is for all the queues of a setting, so another's waiter may be the one to go.
    WaitQueue loser = lowerOf(queue, newcomer.shared.queue);
    for (Bottleneck other : bottlenecks.all()) {
      loser = other.shared.equals(newcomer.shared) ? lowerOf(loser, other.queue) : loser;
    }
    shed(loser.last(), Decision.SHED, now);
  }

  /** Returns the queue that has the lowest priority, or in a tie the longer one. */
  private static WaitQueue lowerOf(WaitQueue loser, WaitQueue other) {
    if (other.size() == 0) {
      return loser;
    }
    int order = other.last().priority().compareTo(loser.last().priority());
    return order > 0 || (order == 0 && other.size() > loser.size()) ? other : loser;
  }

  private void shedLosers(WaitQueue queue, boolean capacityKnown, long now) {
    for (Ticket loser; (loser = queue.loser(capacityKnown, now)) != null; ) {
      shed(loser, Decision.SHED, now);
    }
  }

  private void shed(Ticket ticket, Decision reason, long now) {
    leave(ticket, Result.MISSED, now, now);
    orders.add(new Order(ticket, reason));
  }

  private WaitQueue dequeue(Ticket ticket) {
    WaitQueue queue = requireNonNull(ticket.place).queue();
    queue.remove(ticket);
    waiting--;
    ticket.shared.countWaiters(-1);
    return queue;
  }

  private static void lost(WaitQueue queue, Ticket ticket, long now) {
    queue.lost(ticket, now);
    Bottleneck bottleneck = ticket.method.bottleneck;
    if (bottleneck != null) {
      bottleneck.limit.lost(now);
      ticket.method.member().lost(ticket.shared.methods);
    }
  }
}
