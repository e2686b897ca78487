package io.deadlinebudget.micrometer;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.metrics.MetricsContract;
import io.deadlinebudget.metrics.Point;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Mode;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.micrometer.registry.otlp.OtlpConfig;
import io.micrometer.registry.otlp.OtlpMeterRegistry;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MicrometerListenerTest extends MetricsContract {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final BudgetListener listener = MicrometerListener.create(registry);

  @Override
  protected BudgetListener listener() {
    return listener;
  }

  @Override
  protected BudgetListener compactListener() {
    return MicrometerListener.createCompact(registry);
  }

  @Override
  protected List<Point> points() {
    return registry.getMeters().stream().map(MicrometerListenerTest::point).toList();
  }

  @Override
  protected String scrape() {
    return registry.scrape();
  }

  private static Point point(Meter meter) {
    String name = meter.getId().getName();
    Map<String, String> tags =
        meter.getId().getTags().stream().collect(toMap(Tag::getKey, Tag::getValue));
    if (meter instanceof Timer timer) {
      Map<Double, Long> atMost =
          Arrays.stream(timer.takeSnapshot().histogramCounts())
              .collect(toMap(bucket -> bucket.bucket() / 1e9, bucket -> (long) bucket.count()));
      return new Point(name, tags, (double) timer.count(), timer.totalTime(SECONDS), atMost);
    }
    return new Point(name, tags, meter.measure().iterator().next().getValue(), 0, Map.of());
  }

  @Test
  void eachStepOfARolloutShowsInTheMode() {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .addListener(MicrometerListener.create(registry))
            .mode(Mode.OBSERVE)
            .build();
    runScope(budgets);
    assertThat(scopeModes()).containsExactly("observe");

    budgets.setMode("shop.Orders/GetOrder", Mode.ENFORCE); // one method first
    budgets.setMode(Mode.ENFORCE); // then the rest
    runScope(budgets);
    assertThat(scopeModes()).containsExactlyInAnyOrder("observe", "enforce");
  }

  private static void runScope(DeadlineBudgets budgets) {
    try (var entry = budgets.open("checkout", Duration.ofMinutes(1))) {
      entry.budget().cap("price", Duration.ofSeconds(30)).close();
    }
  }

  private List<String> scopeModes() {
    return registry.get("deadline_budget.hop.duration").tag("budget.hop", "scope").timers().stream()
        .map(timer -> timer.getId().getTag("budget.mode"))
        .toList();
  }

  @Test
  void aServiceThatIsBuiltAgainTakesOverItsGauges() {
    alive.add(admitting(3));
    alive.add(admitting(5));

    assertThat(registry.get("deadline_budget.admission.limit").gauge().value()).isEqualTo(5);
  }

  private DeadlineBudgets admitting(int handlers) {
    return DeadlineBudgets.builder("store")
        .addListener(MicrometerListener.create(registry))
        .admission(Admission.concurrency(handlers))
        .build();
  }

  @Test
  void theOtlpRegistryExportsSecondsOnlyWithTheManualsSetting() {
    assertThat(otlpUnit(Map.of())).isEqualTo("milliseconds");
    assertThat(otlpUnit(Map.of("otlp.baseTimeUnit", "seconds"))).isEqualTo("seconds");
  }

  /** Returns the unit in the name that a backend gives the duration. Nothing is sent. */
  private static String otlpUnit(Map<String, String> settings) {
    OtlpConfig config = key -> key.equals("otlp.enabled") ? "false" : settings.get(key);
    OtlpMeterRegistry otlp = new OtlpMeterRegistry(config, Clock.SYSTEM);
    try {
      runScope(
          DeadlineBudgets.builder("orders").addListener(MicrometerListener.create(otlp)).build());
      Timer duration = otlp.get("deadline_budget.hop.duration").timer();
      assertThat(duration.takeSnapshot().histogramCounts()).hasSizeGreaterThanOrEqualTo(32);
      return duration.getId().getBaseUnit();
    } finally {
      otlp.close();
    }
  }
}
