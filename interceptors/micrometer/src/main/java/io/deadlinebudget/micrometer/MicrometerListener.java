package io.deadlinebudget.micrometer;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.spi.Meters;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Objects;

/**
 * Records where a service's budget goes, in meters whose names begin with {@code deadline_budget}.
 *
 * <pre>{@code
 * DeadlineBudgets.builder("orders").addListener(MicrometerListener.create(registry)).build();
 * }</pre>
 */
public final class MicrometerListener {
  private MicrometerListener() {}

  /**
   * Returns a thread-safe listener that records in {@code registry}. Each meter appears with its
   * first measurement. Make one listener for each registry: any number of services may share it.
   */
  public static BudgetListener create(MeterRegistry registry) {
    return Meters.listener(new MicrometerMeters(Objects.requireNonNull(registry, "registry")));
  }

  /**
   * Does as {@link #create}, with less than a quarter of the series. It keeps every counter and
   * gauge, but of the histograms only {@code hop.duration}, with 9 bounds in place of 32.
   */
  public static BudgetListener createCompact(MeterRegistry registry) {
    return Meters.compactListener(
        new MicrometerMeters(Objects.requireNonNull(registry, "registry")));
  }
}
