package io.deadlinebudget.spi;

import io.deadlinebudget.event.BudgetListener;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.LongConsumer;

/**
 * What a metrics library must provide. Any thread may call it. A histogram or counter may be asked
 * for twice, and both results must then feed the same series.
 */
public interface Meters {
  /** Returns a thread-safe listener that turns each event into measurements on {@code meters}. */
  static BudgetListener listener(Meters meters) {
    return new Measurements(meters);
  }

  /** Returns a series of a histogram, which takes nanoseconds. */
  LongConsumer histogram(Instrument instrument, Map<String, String> attributes);

  /** Returns a series of a counter, which takes increments. */
  LongConsumer counter(Instrument instrument, Map<String, String> attributes);

  /**
   * Publishes a level, which is NaN when there is nothing to report. Returns what withdraws it.
   * Until then the level must be held strongly.
   */
  Runnable gauge(Instrument instrument, Map<String, String> attributes, DoubleSupplier level);
}
