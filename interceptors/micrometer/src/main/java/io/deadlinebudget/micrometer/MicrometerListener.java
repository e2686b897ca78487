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
}
