package io.deadlinebudget.opentelemetry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.metrics.MetricsContract;
import io.deadlinebudget.metrics.Point;
import io.opentelemetry.exporter.prometheus.PrometheusMetricReader;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.metrics.SdkMeterProvider;
import io.opentelemetry.sdk.metrics.data.DoublePointData;
import io.opentelemetry.sdk.metrics.data.HistogramPointData;
import io.opentelemetry.sdk.metrics.data.LongPointData;
import io.opentelemetry.sdk.metrics.data.PointData;
import io.opentelemetry.sdk.testing.exporter.InMemoryMetricReader;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;

class OpenTelemetryMetricsTest extends MetricsContract {
  private final InMemoryMetricReader reader = InMemoryMetricReader.create();
  private final PrometheusMetricReader prometheus = PrometheusMetricReader.create();
  private final OpenTelemetrySdk sdk =
      OpenTelemetrySdk.builder()
          .setMeterProvider(
              SdkMeterProvider.builder()
                  .registerMetricReader(reader)
                  .registerMetricReader(prometheus)
                  .build())
          .build();
  private final BudgetListener listener = OpenTelemetryListener.create(sdk);

  @AfterEach
  void closeSdk() {
    sdk.close();
  }

  @Override
  protected BudgetListener listener() {
    return listener;
  }

  @Override
  protected List<Point> points() {
    return reader.collectAllMetrics().stream()
        .filter(
            metric -> metric.getInstrumentationScopeInfo().getName().equals("io.deadlinebudget"))
        .flatMap(
            metric ->
                metric.getData().getPoints().stream().map(data -> point(metric.getName(), data)))
        .toList();
  }

  @Override
  protected String scrape() throws IOException {
    ByteArrayOutputStream page = new ByteArrayOutputStream();
    PrometheusTextFormatWriter.create().write(page, prometheus.collect());
    return page.toString(UTF_8);
  }

  private static Point point(String name, PointData data) {
    Map<String, String> attributes =
        data.getAttributes().asMap().entrySet().stream()
            .collect(toMap(entry -> entry.getKey().getKey(), entry -> (String) entry.getValue()));
    if (data instanceof HistogramPointData histogram) {
      Map<Double, Long> atMost = new HashMap<>();
      long count = 0;
      for (int i = 0; i < histogram.getBoundaries().size(); i++) {
        count += histogram.getCounts().get(i);
        atMost.put(histogram.getBoundaries().get(i), count);
      }
      return new Point(name, attributes, (double) histogram.getCount(), histogram.getSum(), atMost);
    }
    double value =
        data instanceof LongPointData sum
            ? (double) sum.getValue()
            : ((DoublePointData) data).getValue();
    return new Point(name, attributes, value, 0, Map.of());
  }
}
