package io.deadlinebudget.check.advice;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.grpc.Status;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Watches a service's traffic, and suggests a policy for it. It never applies one. It learns most
 * in observe-only mode, where no cap hides how long a call would have taken.
 *
 * <pre>{@code
 * Advisor advisor = new Advisor();
 * DeadlineBudgets budgets =
 *     DeadlineBudgets.builder("orders").mode(Mode.OBSERVE).addListener(advisor).build();
 * // After some traffic:
 * Files.writeString(file, advisor.advice("orders").policy().toJson());
 * }</pre>
 *
 * <p>Its memory is bounded: it keeps 500 names, and follows 1,000 requests at a time, with 32 steps
 * each. It ignores streams, and counts everything since it was made. Any thread may call any
 * method. Calls wait neither for each other nor for {@link #advice}, unless 50,000 events pile up.
 */
public final class Advisor implements BudgetListener {
  static final int MAX_NAMES = 500;
  private static final int MAX_TRACES = 1000;

  private record Key(String service, HopName name) {}

  /** The other fields are used only by what this runs. */
  private final Backlog backlog = new Backlog();

  private final Map<Key, HopStats> stats = new HashMap<>();
  private final Map<Hop, Trace> traces = new HashMap<>();
  private long ignoredHops;

  /** Makes an advisor that has seen nothing. Several services may share it. */
  public Advisor() {}

  @Override
  public void onHopStart(Hop hop) {
    backlog.submit(() -> started(hop));
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    backlog.submit(() -> ended(hop, outcome));
  }

  /** Returns the advice for a service, by the name that its budgets were built with. */
  public Advice advice(String service) {
    return backlog.read(() -> advise(service));
  }

  private void started(Hop hop) {
    if (hop.streaming() || !register(hop)) {
      return;
    }
    if (!HopName.of(hop).isRequest()) {
      traceOf(hop).ifPresent(trace -> trace.start(hop));
    } else if (traces.size() < MAX_TRACES) {
      traces.put(hop, new Trace(hop));
    }
  }

  private void ended(Hop hop, Outcome outcome) {
    HopStats seen = statsOf(hop);
    if (hop.streaming() || seen == null) {
      return;
    }
    seen.add(hop, outcome);
    traceOf(hop).ifPresent(trace -> trace.end(hop, outcome));
    Trace finished = traces.remove(hop);
    if (finished == null || seen.requests == null) {
      return;
    }
    seen.requests.add(finished, outcome);
    for (Trace.Span span : finished.spans.values()) {
      HopStats step = statsOf(span.hop);
      if (step != null && span.timedOutOrUnavailable && outcome.code() == Status.Code.OK) {
        step.hasFallback = true;
      }
    }
  }

  private Advice advise(String service) {
    Map<HopName, HopStats> own = new TreeMap<>(HopName.ORDER);
    stats.forEach(
        (key, seen) -> {
          if (key.service.equals(service)) {
            own.put(key.name, seen);
          }
        });
    return new Suggester(service, own).advise(ignoredHops);
  }

  /** Names that the service's own code does not vouch for get half of the room at most. */
  private boolean register(Hop hop) {
    if (statsOf(hop) != null) {
      return true;
    }
    HopName name = HopName.of(hop);
    int room = hop.label().equals(hop.method()) ? MAX_NAMES : MAX_NAMES / 2;
    if (stats.size() >= room || !name.fitsAPolicy()) {
      ignoredHops++;
      return false;
    }
    stats.put(new Key(hop.service(), name), new HopStats(name));
    return true;
  }

  private @Nullable HopStats statsOf(Hop hop) {
    return stats.get(new Key(hop.service(), HopName.of(hop)));
  }

  private Optional<Trace> traceOf(Hop hop) {
    Hop request = hop;
    while (!HopName.of(request).isRequest() && request.parent().isPresent()) {
      request = request.parent().get();
    }
    return Optional.ofNullable(traces.get(request));
  }
}
