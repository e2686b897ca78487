package io.deadlinebudget.spring.tracing;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Fills in the record of each gRPC call and each entry, such as an HTTP request. Thread-safe. */
final class RecordingListener implements BudgetListener {
  private final ObservationRegistry registry;

  /** The keys are weak, because an entry may never be closed. */
  private final Map<Hop, RequestRecord> open = Collections.synchronizedMap(new WeakHashMap<>());

  RecordingListener(ObservationRegistry registry) {
    this.registry = registry;
  }

  @Override
  public void onHopStart(Hop hop) {
    if (!isRequest(hop)) {
      return;
    }
    RequestRecord record =
        hop.kind() == Hop.Kind.INBOUND ? RequestRecord.OF_CALL.get() : addToCurrentObservation();
    if (record != null) {
      record.started(hop);
      open.put(hop, record);
    }
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    RequestRecord record = isRequest(hop) ? open.remove(hop) : null;
    if (record != null) {
      record.ended(hop, outcome);
    }
  }

  private @Nullable RequestRecord addToCurrentObservation() {
    Observation current = registry.getCurrentObservation();
    if (current == null || current.isNoop()) {
      return null;
    }
    RequestRecord record = new RequestRecord();
    record.addTo(current.getContext());
    return record;
  }

  private static boolean isRequest(Hop hop) {
    return hop.kind() == Hop.Kind.INBOUND
        || (hop.kind() == Hop.Kind.ENTRY && hop.parent().isEmpty());
  }
}
