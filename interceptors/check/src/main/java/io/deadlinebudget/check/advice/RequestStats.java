package io.deadlinebudget.check.advice;

import io.deadlinebudget.check.advice.Trace.Span;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.policy.Reserve;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/** Where the time of one inbound method or entry goes. Not thread-safe. */
final class RequestStats {
  static final double DEFAULT_RESERVE_FRACTION = 0.10;
  private static final Reserve DEFAULT_RESERVE = Reserve.fraction(DEFAULT_RESERVE_FRACTION);
  private static final String QUEUE = "(queue)";
  private static final String OWN_WORK = "(own work)";

  final CallOrder order = new CallOrder();

  /** The time from the end of a request's last step to its answer, which the reserve must cover. */
  final Histogram finishing = new Histogram();

  /** What was left of the budget after the last step; zero if the default reserve would cut it. */
  final Histogram slack = new Histogram();

  private final Map<String, Double> nanosByPart = new LinkedHashMap<>();
  private double totalNanos;

  void add(Trace trace, Outcome outcome) {
    order.add(trace);
    Span request = trace.root;
    long start = request.hop.startNanos();
    long busy = 0;
    long busyUntil = 0;
    for (Span step : request.children) {
      long end = step.endNanos - start;
      busy += Math.max(0, end - Math.max(busyUntil, step.hop.startNanos() - start));
      busyUntil = Math.max(busyUntil, end);
    }
    long queued = outcome.queued().toNanos();
    totalNanos += request.spentNanos();
    charge(QUEUE, queued);
    charge(OWN_WORK, request.spentNanos() - queued - busy);
    for (Span span : trace.spans.values()) {
      if (!span.equals(request) && span.children.isEmpty()) {
        charge(span.hop.method(), span.spentNanos());
      }
    }
    if (!request.children.isEmpty() && !request.timedOutOrUnavailable) {
      finishing.add(request.spentNanos() - busyUntil);
      Duration lastEnd = Duration.ofNanos(busyUntil);
      request.hop.budget().ifPresent(budget -> addSlack(budget, budget.minus(lastEnd)));
    }
  }

  /** Returns each part's share of the time. Parallel steps overlap, so the sum may be above 1. */
  Map<String, Double> shares() {
    Map<String, Double> shares = new LinkedHashMap<>();
    if (totalNanos > 0) {
      nanosByPart.forEach((part, nanos) -> shares.put(part, nanos / totalNanos));
    }
    return shares;
  }

  private void addSlack(Duration budget, Duration left) {
    slack.add(left.compareTo(DEFAULT_RESERVE.of(budget)) < 0 ? 0 : left.toNanos());
  }

  private void charge(String part, long nanos) {
    if (nanosByPart.size() <= CallOrder.MAX_STEPS || nanosByPart.containsKey(part)) {
      nanosByPart.merge(part, (double) Math.max(0, nanos), Double::sum);
    }
  }
}
