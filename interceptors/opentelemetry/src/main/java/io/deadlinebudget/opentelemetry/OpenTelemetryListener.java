package io.deadlinebudget.opentelemetry;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.spi.Meters;
import io.opentelemetry.api.OpenTelemetry;
import java.util.Objects;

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
    Objects.requireNonNull(openTelemetry, "openTelemetry");
    return new SpanListener(
        openTelemetry.getTracer(SCOPE),
        Meters.listener(new OpenTelemetryMeters(openTelemetry.getMeter(SCOPE))));
  }
}
