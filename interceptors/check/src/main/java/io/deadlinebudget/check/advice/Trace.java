package io.deadlinebudget.check.advice;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The calls and scopes of one request that is under way. Their order is that of the events, since a
 * clock may give several the same reading. Not thread-safe.
 */
final class Trace {
  /** One hop of the request. */
  static final class Span {
    final Hop hop;
    final List<Span> children = new ArrayList<>();
    final int startEvent;
    int endEvent = Integer.MAX_VALUE;
    long endNanos;
    boolean timedOutOrUnavailable;

    private Span(Hop hop, int startEvent) {
      this.hop = hop;
      this.startEvent = startEvent;
    }

    long spentNanos() {
      return endNanos - hop.startNanos();
    }
  }

  final Span root;
  final Map<Hop, Span> spans = new LinkedHashMap<>();
  boolean truncated;
  private int events;

  Trace(Hop request) {
    root = new Span(request, 0);
    spans.put(request, root);
  }

  void start(Hop hop) {
    Span parent = hop.parent().map(spans::get).orElse(null);
    if (parent == null || isOutsideTheBudget(hop, parent)) {
      return;
    }
    if (spans.size() > CallOrder.MAX_STEPS) {
      truncated = true;
      return;
    }
    Span span = new Span(hop, ++events);
    parent.children.add(span);
    spans.put(hop, span);
  }

  /** Ends a hop. The end of the request ends all that are still under way. */
  void end(Hop hop, Outcome outcome) {
    Span ended = spans.get(hop);
    if (ended == null) {
      return;
    }
    events++;
    for (Span span : ended.equals(root) ? spans.values() : List.of(ended)) {
      if (span.endEvent > events) {
        span.endEvent = events;
        span.endNanos = hop.startNanos() + outcome.spent().toNanos();
      }
    }
    ended.timedOutOrUnavailable =
        outcome.code() == Status.Code.DEADLINE_EXCEEDED
            || outcome.code() == Status.Code.UNAVAILABLE;
  }

  /** A detached scope, or one that spends the reserve, takes no time from the other steps. */
  private boolean isOutsideTheBudget(Hop hop, Span parent) {
    if (hop.kind() != Hop.Kind.SCOPE) {
      return false;
    }
    boolean spendsReserve =
        parent.equals(root)
            && !root.hop.reserve().isZero()
            && hop.budget().isPresent()
            && hop.budget().equals(hop.inherited());
    boolean detached =
        hop.inherited().isEmpty() && hop.limit().filter(Limit.EXPLICIT::equals).isPresent();
    return spendsReserve || detached;
  }
}
