package io.deadlinebudget.spi;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.LongConsumer;

/** Keeps one histogram, with few buckets. Histograms make nearly all of the series. Thread-safe. */
record CompactMeters(Meters all) implements Meters {
  /** Each is one of the full histogram's bounds too. */
  private static final List<Duration> BUCKETS =
      Instrument.millis(1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000);

  @Override
  public LongConsumer histogram(
      Instrument instrument, List<Duration> buckets, Map<String, String> attributes) {
    return instrument == Instrument.HOP_DURATION
        ? all.histogram(instrument, BUCKETS, attributes)
        : nanos -> {};
  }

  @Override
  public LongConsumer counter(Instrument instrument, Map<String, String> attributes) {
    return all.counter(instrument, attributes);
  }

  @Override
  public Runnable gauge(
      Instrument instrument, Map<String, String> attributes, DoubleSupplier level) {
    return all.gauge(instrument, attributes, level);
  }
}
