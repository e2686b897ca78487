package io.deadlinebudget.opentelemetry;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.spi.Meters;
import io.opentelemetry.api.OpenTelemetry;
import java.util.Objects;
import java.util.function.Function;

/**
 * Records where a service's budget goes, in instruments whose names begin with {@code
 * deadline_budget}, and puts each hop's budget and verdict on the span that is current when the hop
 * begins.
 *
 * <pre>{@code
 * DeadlineBudgets budgets =
 *     DeadlineBudgets.builder("orders").addListener(OpenTelemetryListener.create(sdk)).build();
 * budgets.configure(serverBuilder);
 * grpcOpenTelemetry.configureServerBuilder(serverBuilder);
 * }</pre>
 *
 * <p>On a server, register whatever makes the span current <em>after</em> the budgets, as above. It
 * then runs first.
 */
public final class OpenTelemetryListener {
  private static final String SCOPE = "io.deadlinebudget";

  private OpenTelemetryListener() {}

  /**
   * Returns a thread-safe listener that records in {@code openTelemetry}. Make one listener for
   * each SDK: any number of services may share it.
   */
  public static BudgetListener create(OpenTelemetry openTelemetry) {
    return listener(openTelemetry, Meters::listener);
  }

  /**
   * Does as {@link #create}, with less than a quarter of the series. It keeps every counter and
   * gauge, but of the histograms only {@code hop.duration}, with 9 bounds in place of 32.
   */
  public static BudgetListener createCompact(OpenTelemetry openTelemetry) {
    return listener(openTelemetry, Meters::compactListener);
  }

  private static BudgetListener listener(
      OpenTelemetry openTelemetry, Function<Meters, BudgetListener> metrics) {
    Objects.requireNonNull(openTelemetry, "openTelemetry");
    return new SpanListener(
        openTelemetry.getTracer(SCOPE),
        metrics.apply(new OpenTelemetryMeters(openTelemetry.getMeter(SCOPE))));
  }
}
