package io.deadlinebudget.opentelemetry;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * Puts each hop on the span that was current at its start, and passes every event on to the
 * metrics. A request's own hop becomes attributes. A span may have many hops within it, so those
 * become events, up to a limit.
 *
 * <p>Any thread may call it. A hop can end on another thread, so its span waits in a synchronized
 * map: weak, because a scope may never be closed, and striped, so that calls seldom share a lock.
 */
final class SpanListener implements BudgetListener {
  private static final int STRIPES = 32;

  /** The SDK keeps the first 128 events of a span, and most of those are the application's. */
  private static final int MOST_EVENTS = 24;

  /** A span, and the events that the hops of one request have put on it. */
  private record Traced(Span span, AtomicInteger plainEvents, AtomicInteger verdictEvents) {
    boolean claimEvent(Outcome outcome) {
      AtomicInteger events = outcome.verdict().isPresent() ? verdictEvents : plainEvents;
      return events.getAndUpdate(count -> Math.min(count + 1, MOST_EVENTS)) < MOST_EVENTS;
    }
  }

  private final List<Map<Hop, Traced>> spans =
      Stream.generate(() -> Collections.synchronizedMap(new WeakHashMap<Hop, Traced>()))
          .limit(STRIPES)
          .toList();
  private final Tracer tracer;
  private final BudgetListener metrics;

  SpanListener(Tracer tracer, BudgetListener metrics) {
    this.tracer = tracer;
    this.metrics = metrics;
  }

  @Override
  public void onHopStart(Hop hop) {
    metrics.onHopStart(hop);
    Span span = Span.current();
    if (span.isRecording() || span.getSpanContext().isSampled()) {
      Traced traced =
          hop.parent()
              .map(parent -> stripeOf(parent).get(parent))
              .filter(parents -> parents.span().getSpanContext().equals(span.getSpanContext()))
              .orElseGet(() -> new Traced(span, new AtomicInteger(), new AtomicInteger()));
      stripeOf(hop).put(hop, traced);
      if (ownsSpan(hop)) {
        span.setAllAttributes(SpanAttributes.ofStart(hop));
      }
    }
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    metrics.onHopEnd(hop, outcome);
    Traced traced = stripeOf(hop).remove(hop);
    if (traced == null) {
      return;
    }
    Span span = traced.span();
    if (ownsSpan(hop)) {
      span.setAllAttributes(SpanAttributes.ofEnd(hop, outcome));
    } else if (traced.claimEvent(outcome)) {
      span.addEvent("deadline_budget.hop", SpanAttributes.ofWhole(hop, outcome));
    }
    // When a caller gives up, gRPC ends the server's span before any interceptor hears of it.
    if (outcome.verdict().isPresent() && !span.isRecording()) {
      tracer
          .spanBuilder("deadline_budget.verdict")
          .setParent(Context.root().with(span))
          .setAllAttributes(SpanAttributes.ofWhole(hop, outcome))
          .startSpan()
          .end();
    }
  }

  @Override
  public void onAttemptEnd(Hop hop, Attempt attempt) {
    metrics.onAttemptEnd(hop, attempt);
  }

  @Override
  public void onRetryDecision(Hop hop, RetryDecision decision) {
    metrics.onRetryDecision(hop, decision);
  }

  @Override
  public void onOverrun(Hop hop, Duration overrun) {
    metrics.onOverrun(hop, overrun);
  }

  @Override
  public void onGauge(Gauge gauge) {
    metrics.onGauge(gauge);
  }

  @Override
  public void onConfigRefused(Throwable cause) {
    metrics.onConfigRefused(cause);
  }

  private static boolean ownsSpan(Hop hop) {
    return hop.kind() == Hop.Kind.INBOUND
        || (hop.kind() == Hop.Kind.ENTRY && hop.parent().isEmpty());
  }

  private Map<Hop, Traced> stripeOf(Hop hop) {
    // The high bits, since each map places its keys by the low ones.
    return spans.get((System.identityHashCode(hop) >>> 16) % STRIPES);
  }
}
