package io.deadlinebudget.internal.grpc.admission;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.internal.admission.Permits;
import io.deadlinebudget.internal.admission.Permits.Order;
import io.deadlinebudget.internal.admission.Ticket;
import io.deadlinebudget.internal.hop.Service;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * {@link Permits} for any thread, on the service's clock. The monitor guards them and their
 * tickets; decisions are carried out after it is released. The one timer, for leases, exists only
 * while calls wait.
 */
final class SharedPermits {
  private final Service service;
  private final Permits permits;
  private @Nullable Future<?> timer;

  SharedPermits(Service service, Permits permits) {
    this.service = service;
    this.permits = permits;
  }

  /** A decision about the newcomer is carried out at once, even inside another's handoff. */
  void arrive(Ticket ticket) {
    List<Order> orders = decide(now -> permits.arrive(ticket, now));
    int last = orders.size() - 1;
    if (last >= 0 && orders.get(last).ticket().equals(ticket)) {
      Handoff.carryOut(last == 0 ? List.of() : orders.subList(0, last));
      orders.get(last).carryOut();
    } else {
      Handoff.carryOut(orders);
    }
  }

  boolean requestArrived(Ticket ticket) {
    boolean runs;
    List<Order> orders;
    synchronized (this) {
      long now = service.now();
      runs = permits.requestArrived(ticket, now);
      orders = decisions(now);
    }
    Handoff.carryOut(orders);
    return runs;
  }

  void finish(Ticket ticket, boolean succeeded, long endedAt) {
    Handoff.carryOut(decide(now -> permits.finish(ticket, succeeded, endedAt, now)));
  }

  void leave(Ticket ticket) {
    Handoff.carryOut(decide(now -> permits.leave(ticket, now)));
  }

  synchronized long lease() {
    return permits.lease();
  }

  synchronized int limit() {
    return permits.limit();
  }

  synchronized int held() {
    return permits.held();
  }

  synchronized int waiting() {
    return permits.waiting();
  }

  private void review() {
    List<Order> orders;
    synchronized (this) {
      long now = service.now();
      timer = null;
      permits.review(now);
      orders = decisions(now);
    }
    if (!orders.isEmpty()) {
      service.threads().execute(() -> Handoff.carryOut(orders));
    }
  }

  private synchronized List<Order> decide(LongConsumer event) {
    long now = service.now();
    event.accept(now);
    return decisions(now);
  }

  private List<Order> decisions(long now) {
    if (timer == null) {
      long delay = permits.nanosToReview(now);
      if (delay != Long.MAX_VALUE) {
        timer = service.threads().scheduler().schedule(this::review, delay, NANOSECONDS);
      }
    } else if (permits.waiting() == 0) {
      timer.cancel(false);
      timer = null;
    }
    return permits.decisions();
  }
}
