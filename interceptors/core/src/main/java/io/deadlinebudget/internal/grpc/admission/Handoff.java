package io.deadlinebudget.internal.grpc.admission;

import io.deadlinebudget.internal.admission.Limiter.Order;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Carries out decisions, under no lock. With a direct executor, inviting a call runs its handler,
 * whose end invites the next; each thread keeps a list of its own so that this is a loop and not a
 * recursion.
 */
final class Handoff {
  private static final Logger logger = Logger.getLogger(Handoff.class.getName());

  private static final ThreadLocal<Queue<Order>> pending = new ThreadLocal<>();

  private Handoff() {}

  static void carryOut(List<Order> orders) {
    if (orders.isEmpty()) {
      return;
    }
    Queue<Order> queue = pending.get();
    if (queue != null) {
      queue.addAll(orders);
      return;
    }
    queue = new ArrayDeque<>(orders);
    pending.set(queue);
    try {
      for (Order order; (order = queue.poll()) != null; ) {
        try {
          order.carryOut();
        } catch (RuntimeException | Error failure) {
          logger.log(Level.WARNING, "Could not start or shed a waiting call", failure);
        }
      }
    } finally {
      pending.remove();
    }
  }
}
