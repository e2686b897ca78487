package io.deadlinebudget.spring.tracing;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.grpc.Context;
import io.grpc.Status;
import io.micrometer.common.KeyValue;
import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one request's budget, for its observation to pick up when it stops. Any thread
 * may call it: a request often ends on another thread than the one that stops its observation.
 */
final class RequestRecord {
  /** Holds the record of a gRPC call, whose budget starts before its observation. */
  static final Context.Key<RequestRecord> OF_CALL = Context.key("deadline-budget-record");

  private static final double NANOS_PER_SECOND = 1e9;

  private volatile KeyValues atStart = KeyValues.empty();
  private volatile KeyValues atEnd = KeyValues.empty();
  private volatile boolean endedByVerdict;
  private volatile Status.@Nullable Code sent;
  private volatile boolean observed;

  /** The names are those of the OpenTelemetry module, and times are in seconds. */
  void started(Hop hop) {
    List<KeyValue> values = new ArrayList<>();
    values.add(KeyValue.of("budget.service", hop.service()));
    values.add(KeyValue.of("budget.hop", word(hop.kind())));
    values.add(KeyValue.of("budget.method", hop.label()));
    values.add(KeyValue.of("budget.mode", hop.enforced() ? "enforce" : "observe"));
    values.add(seconds("budget.reserve", hop.reserve()));
    hop.inherited().ifPresent(time -> values.add(seconds("budget.received", time)));
    hop.budget().ifPresent(time -> values.add(seconds("budget.granted", time)));
    hop.limit().ifPresent(limit -> values.add(KeyValue.of("budget.limit", limit.label())));
    atStart = KeyValues.of(values);
  }

  void ended(Hop hop, Outcome outcome) {
    endedByVerdict = hop.enforced() && outcome.verdict().isPresent();
    atEnd =
        KeyValues.of(
                KeyValue.of("budget.status", outcome.code().name()),
                seconds("budget.spent", outcome.spent()),
                seconds("budget.queued", outcome.queued()))
            .and(outcome.verdict().map(RequestRecord::describe).orElse(KeyValues.empty()));
  }

  void sent(Status.Code code) {
    sent = code;
  }

  /** Returns the code that the caller got, if a budget ended the call. */
  Status.@Nullable Code codeOfCut() {
    Status.Code code = sent;
    return endedByVerdict || code == Status.Code.DEADLINE_EXCEEDED ? code : null;
  }

  KeyValues values() {
    return atStart.and(atEnd);
  }

  /** Has an observation carry this record until it stops. */
  void addTo(Observation.Context observation) {
    observed = true;
    observation.put(RequestRecord.class, this);
  }

  boolean wasObserved() {
    return observed;
  }

  private static KeyValues describe(Verdict verdict) {
    return KeyValues.of(
        KeyValue.of("budget.verdict.service", verdict.service()),
        KeyValue.of("budget.verdict.method", verdict.method()),
        KeyValue.of("budget.verdict.limit", verdict.limit().label()),
        KeyValue.of("budget.verdict.stage", word(verdict.stage())),
        seconds("budget.verdict.granted", verdict.budget()),
        seconds("budget.verdict.spent", verdict.spent()));
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static KeyValue seconds(String key, Duration time) {
    return KeyValue.of(key, String.valueOf(time.toNanos() / NANOS_PER_SECOND));
  }
}
