package io.deadlinebudget.spi;

import io.deadlinebudget.event.Gauge;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;

/**
 * Publishes gauges, one series for all that have the same kind, service and target. It holds them
 * weakly, and withdraws a series with none left when the next gauge comes.
 *
 * <p>Any thread may add a gauge, under this object's monitor, so that a series is never withdrawn
 * after its successor is published. Reading a level takes no lock.
 */
final class Levels {
  private record Key(Gauge.Kind kind, String service, Optional<String> target) {}

  private record Published(Level level, Runnable withdraw) {}

  private final Meters meters;
  private final Map<Key, Published> published = new HashMap<>();

  Levels(Meters meters) {
    this.meters = meters;
  }

  synchronized void add(Gauge gauge) {
    published.values().removeIf(Levels::withdrawIfEmpty);
    Key key = new Key(gauge.kind(), gauge.service(), gauge.target());
    published.computeIfAbsent(key, this::publish).level().gauges.add(new WeakReference<>(gauge));
  }

  private static boolean withdrawIfEmpty(Published series) {
    List<WeakReference<Gauge>> gauges = series.level().gauges;
    gauges.removeIf(gauge -> gauge.refersTo(null));
    if (gauges.isEmpty()) {
      series.withdraw().run();
    }
    return gauges.isEmpty();
  }

  private Published publish(Key key) {
    Instrument instrument =
        switch (key.kind()) {
          case RETRY_TOKENS -> Instrument.RETRY_TOKENS;
          case BUFFERED_BYTES -> Instrument.RETRY_BUFFER;
          case ADMISSION_LIMIT -> Instrument.ADMISSION_LIMIT;
          case ADMISSION_RUNNING -> Instrument.ADMISSION_RUNNING;
          case ADMISSION_QUEUE -> Instrument.ADMISSION_QUEUE;
          case REPLICAS -> Instrument.STEERING_REPLICAS;
          case REPLICAS_AVOIDED -> Instrument.STEERING_AVOIDED;
        };
    Map<String, String> attributes =
        Map.of(
            Attribute.SERVICE,
            key.service(),
            Attribute.TARGET,
            key.target().orElse(Attribute.NONE));
    Level level = new Level(key.kind());
    return new Published(level, meters.gauge(instrument, attributes, level));
  }

  private static final class Level implements DoubleSupplier {
    private final List<WeakReference<Gauge>> gauges = new CopyOnWriteArrayList<>();
    private final Gauge.Kind kind;

    Level(Gauge.Kind kind) {
      this.kind = kind;
    }

    /** A sum of tokens would count a shared retry budget twice, and hide an empty one. */
    @Override
    public double getAsDouble() {
      DoubleStream values =
          gauges.stream()
              .map(WeakReference::get)
              .filter(Objects::nonNull)
              .mapToDouble(Gauge::value);
      return values
          .reduce(kind == Gauge.Kind.RETRY_TOKENS ? Math::min : Double::sum)
          .orElse(Double.NaN);
    }
  }
}
