package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.Nullable;

/** Tickets in order of age, any of which can leave in constant time. Not thread-safe. */
final class TicketQueue {
  private @Nullable Ticket oldest;
  private @Nullable Ticket newest;
  private int size;

  void add(Ticket ticket) {
    ticket.older = newest;
    if (newest == null) {
      oldest = ticket;
    } else {
      newest.newer = ticket;
    }
    newest = ticket;
    size++;
  }

  void remove(Ticket ticket) {
    if (ticket.older == null) {
      oldest = ticket.newer;
    } else {
      ticket.older.newer = ticket.newer;
    }
    if (ticket.newer == null) {
      newest = ticket.older;
    } else {
      ticket.newer.older = ticket.older;
    }
    ticket.older = null;
    ticket.newer = null;
    size--;
  }

  @Nullable Ticket oldest() {
    return oldest;
  }

  @Nullable Ticket newest() {
    return newest;
  }

  int size() {
    return size;
  }
}
