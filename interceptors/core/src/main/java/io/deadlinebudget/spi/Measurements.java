package io.deadlinebudget.spi;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Turns each event into its measurements. No attribute takes text from a peer. Any thread may call
 * it: the series are kept in concurrent maps, and a hop takes no lock.
 */
final class Measurements implements BudgetListener {
  /** Bounds the series even if a service names its scopes after URLs, or dials any address. */
  private static final int MAX_HOPS = 1_000;

  /** A peer chooses its deadline, and one of centuries would overflow a histogram's sum. */
  private static final long MAX_BUDGET = Duration.ofHours(1).toNanos();

  private record Key(String service, Hop.Kind kind, String label, String target, String mode) {}

  private final Meters meters;
  private final Levels levels;
  private final Map<Key, HopSeries> hops = new ConcurrentHashMap<>();

  Measurements(Meters meters) {
    this.meters = meters;
    this.levels = new Levels(meters);
  }

  @Override
  public void onHopStart(Hop hop) {
    HopSeries series = seriesOf(hop);
    Duration budget = hop.budget().orElse(null);
    if (budget != null) {
      series
          .of(Instrument.HOP_GRANTED, Attribute.LIMIT, hop.limit().orElseThrow())
          .accept(bounded(budget.toNanos()));
    }
    if (hasACaller(hop)) {
      Duration received = hop.inherited().orElse(null);
      if (received == null) {
        series.of(Instrument.HOP_NO_DEADLINE).accept(1);
      } else {
        series.of(Instrument.HOP_RECEIVED).accept(bounded(received.toNanos()));
      }
    }
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    HopSeries series = seriesOf(hop);
    long spent = outcome.spent().toNanos();
    series.of(Instrument.HOP_DURATION, Attribute.STATUS, outcome.code()).accept(spent);
    Duration budget = hop.budget().orElse(null);
    if (budget != null) {
      series.of(Instrument.HOP_REMAINING).accept(bounded(Math.max(0, budget.toNanos()) - spent));
    }
    if (hasACaller(hop)) {
      series.of(Instrument.HOP_QUEUED).accept(outcome.queued().toNanos());
    }
    Verdict verdict = outcome.verdict().orElse(null);
    if (verdict != null) {
      Origin origin = Origin.of(hop, verdict);
      series
          .of(Instrument.HOP_VERDICTS, Attribute.LIMIT, verdict.limit(), Attribute.ORIGIN, origin)
          .accept(1);
      if (verdict.limit() == Limit.OVERLOAD && origin == Origin.OWN) {
        series
            .of(
                Instrument.ADMISSION_SHED,
                Attribute.PRIORITY,
                verdict.priority().orElse(hop.priority()))
            .accept(1);
      }
    }
  }

  @Override
  public void onAttemptEnd(Hop hop, Attempt attempt) {
    seriesOf(hop)
        .of(
            Instrument.ATTEMPT_DURATION,
            Attribute.STATUS,
            attempt.code(),
            Attribute.HEDGE,
            attempt.hedge())
        .accept(attempt.spent().toNanos());
  }

  @Override
  public void onRetryDecision(Hop hop, RetryDecision decision) {
    seriesOf(hop)
        .of(
            Instrument.RETRY_DECISIONS,
            Attribute.REASON,
            decision.reason(),
            Attribute.HEDGE,
            decision.hedge())
        .accept(1);
  }

  @Override
  public void onOverrun(Hop hop, Duration overrun) {
    seriesOf(hop).of(Instrument.HOP_OVERRUN).accept(overrun.toNanos());
  }

  @Override
  public void onGauge(Gauge gauge) {
    levels.add(gauge);
  }

  @Override
  public void onConfigRefused(Throwable cause) {
    meters.counter(Instrument.CONFIG_REFUSED, Map.of()).accept(1);
  }

  /** A served call has a caller, and so has a route. A job has none. */
  private static boolean hasACaller(Hop hop) {
    if (hop.kind() == Hop.Kind.ENTRY && hop.parent().isEmpty() && hop instanceof ActiveHop entry) {
      Request request = entry.request();
      return request != null && request.caller() != null;
    }
    return hop.kind() == Hop.Kind.INBOUND;
  }

  private static long bounded(long budget) {
    return Math.max(0, Math.min(budget, MAX_BUDGET));
  }

  private HopSeries seriesOf(Hop hop) {
    String target = hop.target().orElse(Attribute.NONE);
    Key key = new Key(hop.service(), hop.kind(), hop.label(), target, Attribute.mode(hop));
    HopSeries known = hops.get(key);
    if (known != null) {
      return known;
    }
    if (hops.size() >= MAX_HOPS) {
      String anyTarget = hop.target().isPresent() ? Attribute.OTHER : Attribute.NONE;
      key = new Key(key.service(), key.kind(), Attribute.OTHER, anyTarget, key.mode());
    }
    return hops.computeIfAbsent(key, this::newSeries);
  }

  private HopSeries newSeries(Key key) {
    return new HopSeries(
        meters,
        Map.of(
            Attribute.SERVICE, key.service(),
            Attribute.HOP, Attribute.word(key.kind()),
            Attribute.METHOD, key.label(),
            Attribute.TARGET, key.target(),
            Attribute.MODE, key.mode()));
  }
}
