package io.deadlinebudget.opentelemetry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.metrics.MetricsContract;
import io.deadlinebudget.metrics.Point;
import io.grpc.CallOptions;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.opentelemetry.GrpcOpenTelemetry;
import io.opentelemetry.api.common.AttributeKey;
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
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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
  protected BudgetListener compactListener() {
    return OpenTelemetryListener.createCompact(sdk);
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

  @ParameterizedTest
  @ValueSource(strings = {"localhost:", "dns:///127.0.0.1:"})
  void theManualsPatternTurnsTheTargetOfGrpcsOwnMetricsIntoOurs(String host) throws IOException {
    try (Rig netty = new Rig()) {
      Server server = netty.server(Transport.NETTY, b -> {}, Handlers.answering(text -> text));
      ManagedChannelBuilder<?> builder =
          Grpc.newChannelBuilder(host + server.getPort(), InsecureChannelCredentials.create());
      DeadlineBudgets.builder("orders").addListener(listener).build().configure(builder);
      GrpcOpenTelemetry.newBuilder().sdk(sdk).build().configureChannelBuilder(builder);
      Reply.get(netty.open(builder, b -> {}), CallOptions.DEFAULT).status();
    }
    Matcher pattern =
        Pattern.compile("\"grpc_target\", \"\\$1\", \"grpc_target\", \"(.*?)\"")
            .matcher(Files.readString(Path.of("../../docs/metrics.md")));
    assertThat(pattern.find()).isTrue();

    String grpcs = targetOf("grpc.client.attempt.started");
    String ours = targetOf("deadline_budget.hop.duration");

    assertThat(grpcs).isNotEqualTo(ours);
    assertThat(grpcs.replaceAll("^(?:" + pattern.group(1) + ")$", "$1")).isEqualTo(ours);
  }

  private String targetOf(String instrument) {
    return reader.collectAllMetrics().stream()
        .filter(metric -> metric.getName().equals(instrument))
        .flatMap(metric -> metric.getData().getPoints().stream())
        .map(data -> data.getAttributes().get(AttributeKey.stringKey("grpc.target")))
        .findFirst()
        .orElseThrow();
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
