package io.deadlinebudget.opentelemetry;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.spi.Origin;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.common.AttributesBuilder;
import java.time.Duration;
import java.util.Locale;

/** What a trace says of a hop. Times are in seconds. */
final class SpanAttributes {
  private SpanAttributes() {}

  static Attributes ofStart(Hop hop) {
    AttributesBuilder all =
        Attributes.builder()
            .put("budget.service", hop.service())
            .put("budget.hop", word(hop.kind()))
            .put("budget.method", hop.label())
            .put("budget.mode", hop.enforced() ? "enforce" : "observe")
            .put("budget.reserve", seconds(hop.reserve()));
    hop.inherited().ifPresent(received -> all.put("budget.received", seconds(received)));
    hop.budget().ifPresent(granted -> all.put("budget.granted", seconds(granted)));
    hop.limit().ifPresent(limit -> all.put("budget.limit", limit.label()));
    return all.build();
  }

  static Attributes ofEnd(Hop hop, Outcome outcome) {
    AttributesBuilder all =
        Attributes.builder()
            .put("budget.status", outcome.code().name())
            .put("budget.spent", seconds(outcome.spent()));
    if (hop.kind() == Hop.Kind.INBOUND) {
      all.put("budget.queued", seconds(outcome.queued()));
    } else if (hop.kind() == Hop.Kind.OUTBOUND) {
      all.put("budget.attempts", outcome.attempts());
    }
    Verdict verdict = outcome.verdict().orElse(null);
    if (verdict != null) {
      // A verdict's names are short and plain, and a span is not a series.
      all.put("budget.verdict.service", verdict.service())
          .put("budget.verdict.method", verdict.method())
          .put("budget.verdict.limit", verdict.limit().label())
          .put("budget.verdict.stage", word(verdict.stage()))
          .put("budget.verdict.origin", word(Origin.of(hop, verdict)))
          .put("budget.verdict.granted", seconds(verdict.budget()))
          .put("budget.verdict.spent", seconds(verdict.spent()));
    }
    return all.build();
  }

  static Attributes ofWhole(Hop hop, Outcome outcome) {
    return ofStart(hop).toBuilder().putAll(ofEnd(hop, outcome)).build();
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static double seconds(Duration time) {
    return OpenTelemetryMeters.seconds(time.toNanos());
  }
}
