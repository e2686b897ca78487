package com.example.released;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.micrometer.MicrometerListener;
import io.deadlinebudget.opentelemetry.OpenTelemetryListener;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.Node;
import io.grpc.Channel;
import io.grpc.Status;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.metrics.SdkMeterProvider;
import io.opentelemetry.sdk.testing.exporter.InMemoryMetricReader;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The names, types and labels that dashboards and alerts rely on. More of them are no break. */
class MetricsTest {
  private static final String INBOUND =
      "budget.service=store budget.hop=inbound budget.mode=enforce grpc.method=shop.Store/Query grpc.target=none";
  private static final String OUTBOUND =
      "budget.service=orders budget.hop=outbound budget.mode=enforce grpc.method=shop.Store/Query grpc.target=store";
  private static final String CHANNEL = "budget.service=orders grpc.target=store";
  private static final String SERVER = "budget.service=store grpc.target=none";

  /** One series that the traffic makes, with OpenTelemetry's type and unit. */
  private record Series(String name, String type, String unit, String labels) {
    static Series histogram(String name, String labels) {
      return new Series(name, "HISTOGRAM", "s", labels);
    }

    static Series counter(String name, String unit, String labels) {
      return new Series(name, "LONG_SUM", unit, labels);
    }

    static Series gauge(String name, String unit, String labels) {
      return new Series(name, "DOUBLE_GAUGE", unit, labels);
    }

    String prometheusName() {
      String suffix =
          switch (type) {
            case "HISTOGRAM" -> "_seconds_bucket";
            case "LONG_SUM" -> "_total";
            default -> unit.equals("By") ? "_bytes" : "";
          };
      return "deadline_budget_" + name.replace('.', '_') + suffix;
    }

    /** Returns each label as a key and a value. */
    Stream<String[]> pairs() {
      return Stream.of(labels.split(" "))
          .filter(label -> !label.isEmpty())
          .map(label -> label.split("="));
    }
  }

  private static final List<Series> RELEASED =
      List.of(
          Series.histogram("hop.duration", OUTBOUND + " grpc.status=OK"),
          Series.histogram("hop.received", INBOUND),
          Series.histogram("hop.granted", INBOUND + " budget.limit=cap"),
          Series.histogram("hop.remaining", INBOUND),
          Series.histogram("hop.queued", INBOUND),
          Series.histogram("hop.overrun", INBOUND),
          Series.counter("hop.verdicts", "{hop}", INBOUND + " budget.limit=cap budget.origin=own"),
          Series.counter("hop.verdicts", "{hop}", OUTBOUND + " budget.origin=forwarded"),
          Series.counter("hop.no_deadline", "{call}", INBOUND),
          Series.histogram(
              "attempt.duration", OUTBOUND + " grpc.status=UNAVAILABLE budget.hedge=false"),
          Series.counter(
              "retry.decisions",
              "{decision}",
              OUTBOUND + " budget.reason=allowed budget.hedge=false"),
          Series.gauge("retry.tokens", "{token}", CHANNEL),
          Series.gauge("retry.buffer", "By", CHANNEL),
          Series.gauge("admission.limit", "{call}", SERVER),
          Series.gauge("admission.running", "{call}", SERVER),
          Series.gauge("admission.queue", "{call}", SERVER),
          Series.counter("config.refused", "{update}", ""));

  @RegisterExtension final Chain chain = new Chain();

  /** Kept in a field, because its gauges end when it is collected. */
  private Channel toStore;

  private void sendTraffic(BudgetListener listener) {
    Node store =
        chain.service(
            "store",
            settings ->
                settings
                    .inbound(Shop.cap(50))
                    .admission(Admission.concurrency(2))
                    .addListener(listener));
    store.serve(Shop.store()).inject(Fault.fail(Status.UNAVAILABLE).times(1));
    toStore =
        chain
            .service("orders", settings -> settings.addListener(listener))
            .channelTo(
                store,
                RetrySettings.of(Shop.THREE_ATTEMPTS),
                builder -> builder.overrideAuthority("store"));

    Shop.call(toStore, Shop.QUERY);
    Shop.call(store.channel(), Shop.QUERY);
    store.inject(Fault.delay(ofMillis(80)));
    Shop.failure(() -> Shop.call(toStore, Shop.QUERY));
    chain.sleep(ofMillis(100));
    listener.onConfigRefused(new IllegalArgumentException("a bad update"));
  }

  @Test
  void micrometerShowsEveryReleasedSeriesToPrometheus() {
    PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    sendTraffic(MicrometerListener.create(registry));
    List<String> scrape = registry.scrape().lines().toList();

    assertThat(RELEASED)
        .filteredOn(series -> scrape.stream().noneMatch(line -> shows(line, series)))
        .as("released series that Prometheus lacks")
        .isEmpty();
  }

  private static boolean shows(String line, Series series) {
    List<String> words = List.of(line.split("[{,} ]"));
    return words.get(0).equals(series.prometheusName())
        && series
            .pairs()
            .allMatch(pair -> words.contains(pair[0].replace('.', '_') + "=\"" + pair[1] + '"'));
  }

  @Test
  void openTelemetryShowsEveryReleasedSeries() {
    InMemoryMetricReader reader = InMemoryMetricReader.create();
    SdkMeterProvider meters = SdkMeterProvider.builder().registerMetricReader(reader).build();
    sendTraffic(
        OpenTelemetryListener.create(OpenTelemetrySdk.builder().setMeterProvider(meters).build()));

    assertThat(RELEASED)
        .filteredOn(series -> !shows(reader, series))
        .as("released series that OpenTelemetry lacks")
        .isEmpty();
  }

  private static boolean shows(InMemoryMetricReader reader, Series series) {
    return reader.collectAllMetrics().stream()
        .filter(metric -> metric.getName().equals("deadline_budget." + series.name()))
        .filter(metric -> metric.getType().name().equals(series.type()))
        .filter(metric -> metric.getUnit().equals(series.unit()))
        .flatMap(metric -> metric.getData().getPoints().stream())
        .map(point -> asText(point.getAttributes()))
        .anyMatch(labels -> series.pairs().allMatch(pair -> pair[1].equals(labels.get(pair[0]))));
  }

  @Test
  void spansKeepTheirAttributesAndEvents() {
    InMemorySpanExporter spans = InMemorySpanExporter.create();
    OpenTelemetrySdk sdk =
        OpenTelemetrySdk.builder()
            .setTracerProvider(
                SdkTracerProvider.builder()
                    .addSpanProcessor(SimpleSpanProcessor.create(spans))
                    .build())
            .build();
    Node store = chain.stockService("store").serve(Shop.store()).inject(Fault.hang());
    Node orders =
        chain.service(
            "orders", settings -> settings.addListener(OpenTelemetryListener.create(sdk)));

    Span span = sdk.getTracer("shop").spanBuilder("job").startSpan();
    try (var current = span.makeCurrent();
        Budget.Scope job = orders.budgets().open("job", ofSeconds(1))) {
      Shop.failure(() -> Shop.call(orders.channelTo(store), Shop.QUERY));
    }
    span.end();

    SpanData job = spans.getFinishedSpanItems().get(0);
    assertThat(asText(job.getAttributes()))
        .containsKeys(
            "budget.service",
            "budget.hop",
            "budget.method",
            "budget.mode",
            "budget.limit",
            "budget.status",
            "budget.granted",
            "budget.reserve",
            "budget.spent");
    assertThat(job.getEvents().get(0).getName()).isEqualTo("deadline_budget.hop");
    assertThat(asText(job.getEvents().get(0).getAttributes()))
        .containsKeys(
            "budget.received",
            "budget.attempts",
            "budget.verdict.service",
            "budget.verdict.method",
            "budget.verdict.limit",
            "budget.verdict.stage",
            "budget.verdict.origin",
            "budget.verdict.granted",
            "budget.verdict.spent");
  }

  private static Map<String, String> asText(Attributes attributes) {
    Map<String, String> text = new HashMap<>();
    attributes.forEach((key, value) -> text.put(key.getKey(), value.toString()));
    return text;
  }
}
