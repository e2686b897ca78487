package io.deadlinebudget.opentelemetry;

import io.deadlinebudget.spi.Instrument;
import io.deadlinebudget.spi.Meters;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.common.AttributesBuilder;
import io.opentelemetry.api.metrics.DoubleHistogram;
import io.opentelemetry.api.metrics.LongCounter;
import io.opentelemetry.api.metrics.Meter;
import io.opentelemetry.api.metrics.ObservableDoubleGauge;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.LongConsumer;

/** Makes the instruments as OpenTelemetry's. The SDK joins those that are built alike. */
final class OpenTelemetryMeters implements Meters {
  private final Meter meter;

  OpenTelemetryMeters(Meter meter) {
    this.meter = meter;
  }

  @Override
  public LongConsumer histogram(
      Instrument instrument, List<Duration> buckets, Map<String, String> attributes) {
    DoubleHistogram histogram =
        meter
            .histogramBuilder(instrument.fullName())
            .setDescription(instrument.description())
            .setUnit(instrument.unit())
            .setExplicitBucketBoundariesAdvice(
                buckets.stream().map(bound -> seconds(bound.toNanos())).toList())
            .build();
    Attributes series = attributes(attributes);
    return nanos -> histogram.record(seconds(nanos), series);
  }

  @Override
  public LongConsumer counter(Instrument instrument, Map<String, String> attributes) {
    LongCounter counter =
        meter
            .counterBuilder(instrument.fullName())
            .setDescription(instrument.description())
            .setUnit(instrument.unit())
            .build();
    Attributes series = attributes(attributes);
    return amount -> counter.add(amount, series);
  }

  @Override
  public Runnable gauge(
      Instrument instrument, Map<String, String> attributes, DoubleSupplier level) {
    Attributes series = attributes(attributes);
    ObservableDoubleGauge gauge =
        meter
            .gaugeBuilder(instrument.fullName())
            .setDescription(instrument.description())
            .setUnit(instrument.unit())
            .buildWithCallback(
                measurement -> {
                  double value = level.getAsDouble();
                  if (!Double.isNaN(value)) {
                    measurement.record(value, series);
                  }
                });
    return gauge::close;
  }

  static double seconds(long nanos) {
    return nanos / 1e9;
  }

  private static Attributes attributes(Map<String, String> values) {
    AttributesBuilder attributes = Attributes.builder();
    values.forEach(attributes::put);
    return attributes.build();
  }
}
