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
import java.util.stream.Stream;

/**
 * Puts each hop on the span that was current at its start, and passes every event on to the
 * metrics. A request's own hop becomes attributes. A span may have many hops within it, so each of
 * those becomes an event.
 *
 * <p>Any thread may call it. A hop can end on another thread, so its span waits in a synchronized
 * map: weak, because a scope may never be closed, and striped, so that calls seldom share a lock.
 */
final class SpanListener implements BudgetListener {
  private static final int STRIPES = 32;

  private final List<Map<Hop, Span>> spans =
      Stream.generate(() -> Collections.synchronizedMap(new WeakHashMap<Hop, Span>()))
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
      stripeOf(hop).put(hop, span);
      if (ownsSpan(hop)) {
        span.setAllAttributes(SpanAttributes.ofStart(hop));
      }
    }
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    metrics.onHopEnd(hop, outcome);
    Span span = stripeOf(hop).remove(hop);
    if (span == null) {
      return;
    }
    if (ownsSpan(hop)) {
      span.setAllAttributes(SpanAttributes.ofEnd(hop, outcome));
    } else {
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

  private Map<Hop, Span> stripeOf(Hop hop) {
    // The high bits, since each map places its keys by the low ones.
    return spans.get((System.identityHashCode(hop) >>> 16) % STRIPES);
  }
}
