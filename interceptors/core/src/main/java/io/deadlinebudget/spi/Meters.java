package io.deadlinebudget.spi;

import io.deadlinebudget.event.BudgetListener;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.DoubleSupplier;
import java.util.function.LongConsumer;

/**
 * What a metrics library must provide. Any thread may call it. A histogram or counter may be asked
 * for twice, and both results must then feed the same series.
 */
public interface Meters {
  /** Returns a thread-safe listener that turns each event into measurements on {@code meters}. */
  static BudgetListener listener(Meters meters) {
    return new Measurements(Objects.requireNonNull(meters, "meters"));
  }

  /** Does as {@link #listener}, with the duration as the only histogram and with fewer buckets. */
  static BudgetListener compactListener(Meters meters) {
    return new Measurements(new CompactMeters(Objects.requireNonNull(meters, "meters")));
  }

  /** Returns a series of a histogram with these upper bounds, which takes nanoseconds. */
  LongConsumer histogram(
      Instrument instrument, List<Duration> buckets, Map<String, String> attributes);

  /** Returns a series of a counter, which takes increments. */
  LongConsumer counter(Instrument instrument, Map<String, String> attributes);

  /**
   * Publishes a level, which is NaN when there is nothing to report. Returns what withdraws it.
   * Until then the level must be held strongly.
   */
  Runnable gauge(Instrument instrument, Map<String, String> attributes, DoubleSupplier level);
}
