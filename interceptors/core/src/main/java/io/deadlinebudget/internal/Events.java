package io.deadlinebudget.internal;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Tells the listeners, and keeps whatever they throw away from the call. Call it under no lock. */
public final class Events {
  private static final Logger logger = Logger.getLogger(Events.class.getName());

  private record Ended(
      Status.Code code, Duration spent, Duration queued, int attempts, Optional<Verdict> verdict)
      implements Outcome {}

  private record Reading(Kind kind, String service, Optional<String> target, DoubleSupplier level)
      implements Gauge {
    @Override
    public double value() {
      return level.getAsDouble();
    }
  }

  private final List<BudgetListener> listeners;
  private final AtomicBoolean warned = new AtomicBoolean();

  public Events(List<BudgetListener> listeners) {
    this.listeners = List.copyOf(listeners);
  }

  /** Returns whether anyone listens. If not, no event should even be made. */
  public boolean heard() {
    return !listeners.isEmpty();
  }

  /** Hands an event to each listener. */
  public void tell(Consumer<BudgetListener> event) {
    for (BudgetListener listener : listeners) {
      try {
        event.accept(listener);
      } catch (Throwable failure) {
        // A broken listener throws on every call, so only the first time is a warning.
        Level level = warned.getAndSet(true) ? Level.FINE : Level.WARNING;
        logger.log(level, "A BudgetListener threw; the call is not affected", failure);
      }
    }
  }

  /** Reports the start of a hop, which is null if nobody listens. */
  public void started(@Nullable Hop hop) {
    if (hop != null) {
      tell(listener -> listener.onHopStart(hop));
    }
  }

  /** Reports the end of a hop. */
  public void ended(
      Hop hop, Status.Code code, long spent, long queued, int attempts, @Nullable Verdict verdict) {
    Outcome outcome =
        new Ended(
            code,
            Duration.ofNanos(spent),
            Duration.ofNanos(queued),
            attempts,
            Optional.ofNullable(verdict));
    tell(listener -> listener.onHopEnd(hop, outcome));
  }

  /** Publishes a gauge. The owner of the level must keep the result, as listeners need not. */
  public Gauge gauge(
      Gauge.Kind kind, String service, @Nullable String target, DoubleSupplier level) {
    Gauge gauge = new Reading(kind, service, Optional.ofNullable(target), level);
    tell(listener -> listener.onGauge(gauge));
    return gauge;
  }
}
