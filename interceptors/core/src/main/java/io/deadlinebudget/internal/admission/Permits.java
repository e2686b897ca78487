package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.admission.Ticket.State;
import java.util.ArrayList;
import java.util.List;

/**
 * Decides which calls get a permit, which wait and which are shed.
 *
 * <p>Not thread-safe, and it calls nobody: after each event its owner takes the {@link #decisions}
 * and carries them out. Times are nanoseconds from any origin.
 */
public final class Permits {
  private static final long SHORTEST_LEASE = MILLISECONDS.toNanos(25);
  private static final long LONGEST_LEASE = SECONDS.toNanos(1);

  /** A decision that is yet to be carried out. */
  public record Order(Ticket ticket, Decision decision) {
    public void carryOut() {
      ticket.carryOut(decision);
    }
  }

  private final ConcurrencyLimit limit;
  private final int queueBound;
  private final Overload overload = new Overload();
  private final TicketQueue queue = new TicketQueue();
  private final TicketQueue invited = new TicketQueue();
  private final List<Order> orders = new ArrayList<>();
  private int held;
  private long meanServiceTime;

  public Permits(ConcurrencyLimit limit, int queueBound) {
    this.limit = limit;
    this.queueBound = queueBound;
  }

  /** A call has arrived. */
  public void arrive(Ticket ticket, long now) {
    review(now);
    if (!canFinish(ticket, 0.1, now)) {
      shed(ticket, Decision.SHED_CANNOT_FINISH);
      return;
    }
    overload.arrived();
    limit.arrived();
    if (held < limit.permits()) {
      grant(ticket, now);
      return;
    }
    ticket.state = State.WAITING;
    ticket.waited = true;
    queue.add(ticket);
    if (queue.size() > queueBound) {
      Ticket oldest = queue.oldest();
      Ticket loser = overload.newestFirst() && oldest != null ? oldest : ticket;
      queue.remove(loser);
      overload.lost(now);
      shed(loser, Decision.SHED_OVERLOAD);
    }
    for (Ticket oldest; overload.tooDeep(queue.size()) && (oldest = queue.oldest()) != null; ) {
      queue.remove(oldest);
      overload.shed(now);
      shed(oldest, Decision.SHED_OVERLOAD);
    }
  }

  /**
   * The whole request has arrived. Returns true if the handler may run on the permit that the call
   * holds; otherwise a decision follows, now or later, unless the call is over.
   */
  public boolean requestArrived(Ticket ticket, long now) {
    if (ticket.state == State.LAPSED) {
      arrive(ticket, now);
    }
    ticket.hasRequest = true;
    if (ticket.state != State.INVITED) {
      return false;
    }
    invited.remove(ticket);
    ticket.state = State.RUNNING;
    return true;
  }

  /** The call's work is over, and was last known to be under way at {@code endedAt}. */
  public void finish(Ticket ticket, boolean succeeded, long endedAt, long now) {
    if (ticket.state == State.RUNNING) {
      long serviceTime = Math.max(0, endedAt - ticket.since);
      ServiceTimes times = ticket.method.times();
      if (ticket.probe && succeeded && ticket.remaining(now) > 0) {
        times.samples.clear();
      }
      times.samples.record(serviceTime, now);
      meanServiceTime += (serviceTime - meanServiceTime) / (meanServiceTime == 0 ? 1 : 64);
      limit.record(ticket, serviceTime, succeeded);
    }
    leave(ticket, now);
  }

  /** The call is over, with nothing to learn from it. Harmless if it was over already. */
  public void leave(Ticket ticket, long now) {
    State state = ticket.state;
    ticket.state = State.DONE;
    if (state == State.WAITING) {
      queue.remove(ticket);
      // A caller's cancellation at its deadline can arrive just ahead of the deadline here.
      if (ticket.remaining(now) < ticket.age(now) / 4) {
        overload.lost(now);
      }
    } else if (state == State.INVITED || state == State.RUNNING) {
      if (state == State.INVITED) {
        invited.remove(ticket);
      }
      release(ticket);
      if (queue.size() == 0) {
        overload.permitUnused();
      }
      review(now);
    }
  }

  /** Takes back the leases that have run out, if they are needed, and hands out free permits. */
  public void review(long now) {
    overload.review(queue.size(), meanServiceTime, limit.rising(), now);
    for (Ticket slow; queue.size() > 0 && (slow = invited.oldest()) != null; ) {
      if (now - slow.since < lease()) {
        break;
      }
      invited.remove(slow);
      release(slow);
      slow.state = State.LAPSED;
    }
    while (held < limit.permits()) {
      Ticket next = overload.newestFirst() ? queue.newest() : queue.oldest();
      if (next == null) {
        return;
      }
      queue.remove(next);
      if (canFinish(next, caution(next, now), now)) {
        grant(next, now);
      } else {
        overload.lost(now);
        shed(next, Decision.SHED_CANNOT_FINISH);
      }
    }
  }

  /** How soon {@link #review} is due if nothing else happens, or {@link Long#MAX_VALUE}. */
  public long nanosToReview(long now) {
    Ticket oldest = invited.oldest();
    return oldest == null || queue.size() == 0 ? Long.MAX_VALUE : lease() - (now - oldest.since);
  }

  /** Returns the decisions made since the last time it was called. */
  public List<Order> decisions() {
    if (orders.isEmpty()) {
      return List.of();
    }
    List<Order> taken = orders.size() == 1 ? List.of(orders.get(0)) : List.copyOf(orders);
    orders.clear();
    return taken;
  }

  public int limit() {
    return limit.permits();
  }

  public int waiting() {
    return queue.size();
  }

  public int held() {
    return held;
  }

  /** How long a permit is kept for a call that shows no sign of using it. */
  public long lease() {
    return Math.max(SHORTEST_LEASE, Math.min(LONGEST_LEASE, 4 * meanServiceTime));
  }

  /** The quantile of service times that a waiter must have time for. */
  private double caution(Ticket ticket, long now) {
    if (ticket.age(now) < ticket.remaining(now) / 4) {
      return 0.1; // Waiting has cost it little, so a fresh call would do no better.
    }
    return overload.newestFirst() ? 0.9 : 0.5;
  }

  private boolean canFinish(Ticket ticket, double quantile, long now) {
    ServiceTimes times = ticket.method.times();
    long remaining = ticket.remaining(now);
    ticket.needed = times.samples.quantile(quantile, now);
    boolean permitsToSpare = held < limit.permits() / 2;
    return remaining > ticket.needed || (remaining > 0 && times.wantsProbe(permitsToSpare, now));
  }

  private void grant(Ticket ticket, long now) {
    held++;
    overload.granted();
    ticket.since = now;
    ticket.probe = ticket.remaining(now) <= ticket.needed;
    ticket.method.times().started(ticket.probe, now);
    if (ticket.hasRequest) {
      ticket.state = State.RUNNING;
      orders.add(new Order(ticket, Decision.RUN));
    } else {
      ticket.state = State.INVITED;
      invited.add(ticket);
      orders.add(new Order(ticket, Decision.INVITE));
    }
  }

  private void release(Ticket ticket) {
    held--;
    if (ticket.probe) {
      ticket.method.times().probeEnded();
    }
  }

  private void shed(Ticket ticket, Decision reason) {
    ticket.state = State.DONE;
    orders.add(new Order(ticket, reason));
  }
}
