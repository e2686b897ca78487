package io.deadlinebudget.micrometer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.spi.Instrument;
import io.deadlinebudget.spi.Meters;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.BaseUnits;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.LongConsumer;

/** Makes the instruments as Micrometer's timers, counters and gauges. */
final class MicrometerMeters implements Meters {
  private final MeterRegistry registry;

  MicrometerMeters(MeterRegistry registry) {
    this.registry = registry;
  }

  @Override
  public LongConsumer histogram(
      Instrument instrument, List<Duration> buckets, Map<String, String> attributes) {
    Timer timer =
        Timer.builder(instrument.fullName())
            .description(instrument.description())
            .tags(tags(attributes))
            .serviceLevelObjectives(buckets.toArray(Duration[]::new))
            .register(registry);
    return nanos -> timer.record(nanos, NANOSECONDS);
  }

  @Override
  public LongConsumer counter(Instrument instrument, Map<String, String> attributes) {
    Counter counter =
        Counter.builder(instrument.fullName())
            .description(instrument.description())
            .tags(tags(attributes))
            .register(registry);
    return amount -> counter.increment((double) amount);
  }

  @Override
  public Runnable gauge(
      Instrument instrument, Map<String, String> attributes, DoubleSupplier level) {
    List<Tag> tags = tags(attributes);
    // A registry that outlives a service would go on reading that one's gauge, and ignore ours.
    registry.find(instrument.fullName()).tags(tags).gauges().forEach(registry::remove);
    Gauge gauge =
        Gauge.builder(instrument.fullName(), level, DoubleSupplier::getAsDouble)
            .description(instrument.description())
            .baseUnit(instrument.unit().equals("By") ? BaseUnits.BYTES : null)
            .tags(tags)
            .strongReference(true)
            .register(registry);
    return () -> registry.remove(gauge);
  }

  private static List<Tag> tags(Map<String, String> attributes) {
    return attributes.entrySet().stream().map(tag -> Tag.of(tag.getKey(), tag.getValue())).toList();
  }
}
