package io.deadlinebudget.internal.grpc.admission;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.internal.admission.Limiter;
import io.deadlinebudget.internal.admission.Limiter.Order;
import io.deadlinebudget.internal.admission.MethodLoad;
import io.deadlinebudget.internal.admission.SharedLimit;
import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.admission.Ticket;
import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.hop.Service;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Gives the {@link Limiter} the service's clock, and has its decisions carried out. Any thread may
 * call it. Its one timer, for leases, runs only while calls wait.
 */
final class Dispatcher {
  final Limiter limiter = new Limiter();
  private final Service service;
  private final AtomicBoolean timerSet = new AtomicBoolean();

  Dispatcher(Service service) {
    this.service = service;
  }

  /** Returns the decision about the call itself, if there is one yet, for its thread to act on. */
  @Nullable Decision arrive(Ticket ticket) {
    return carryOutAllBut(ticket, limiter.arrive(ticket, service.now()));
  }

  /** Returns a decision as {@link #arrive} does. */
  @Nullable Decision requestArrived(Ticket ticket) {
    return carryOutAllBut(ticket, limiter.requestArrived(ticket, service.now()));
  }

  void missed(Ticket ticket) {
    carryOutElsewhere(limiter.missed(ticket, service.now()));
  }

  /** Ends a call. Starting a waiter can run its handler, which a timer's thread must not do. */
  void end(Ticket ticket, Result result, long endedAt, boolean mayBeOnTimer) {
    List<Order> orders = limiter.end(ticket, result, endedAt, service.now());
    if (mayBeOnTimer) {
      carryOutElsewhere(orders);
    } else {
      carryOut(orders);
    }
  }

  void setBounds(SharedLimit shared, Bounds bounds) {
    carryOutElsewhere(limiter.setBounds(shared, bounds, service.now()));
  }

  private @Nullable Decision carryOutAllBut(Ticket own, List<Order> orders) {
    Decision decision = null;
    List<Order> others = new ArrayList<>(0);
    for (Order order : orders) {
      if (order.ticket().equals(own)) {
        decision = order.decision();
      } else {
        others.add(order);
      }
    }
    carryOut(others);
    return decision;
  }

  private void carryOutElsewhere(List<Order> orders) {
    if (!orders.isEmpty()) {
      service.threads().executeWithin(MethodLoad.SHORTEST_LEASE, () -> Handoff.carryOut(orders));
    }
    watchLeases();
  }

  private void carryOut(List<Order> orders) {
    watchLeases();
    Handoff.carryOut(orders);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It is never cancelled, since it fires so soon.
  private void watchLeases() {
    if (limiter.hasLeasesToWatch() && timerSet.compareAndSet(false, true)) {
      service
          .threads()
          .scheduler()
          .schedule(this::takeBackLeases, MethodLoad.SHORTEST_LEASE, NANOSECONDS);
    }
  }

  private void takeBackLeases() {
    timerSet.set(false);
    carryOutElsewhere(limiter.takeBackLeases(service.now()));
  }
}
