package io.deadlinebudget.internal.runtime;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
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

  /** Publishes a gauge. The owner of the level must keep the result, as listeners need not. */
  public Gauge gauge(
      Gauge.Kind kind, String service, @Nullable String target, DoubleSupplier level) {
    Gauge gauge = new Reading(kind, service, Optional.ofNullable(target), level);
    tell(listener -> listener.onGauge(gauge));
    return gauge;
  }
}
