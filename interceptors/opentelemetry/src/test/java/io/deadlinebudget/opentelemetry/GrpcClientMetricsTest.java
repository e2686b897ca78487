package io.deadlinebudget.opentelemetry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.CallOptions;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.opentelemetry.GrpcOpenTelemetry;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.metrics.SdkMeterProvider;
import io.opentelemetry.sdk.testing.exporter.InMemoryMetricReader;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** gRPC's own metrics count a retried call once, in the order that the manual gives. */
class GrpcClientMetricsTest {
  @RegisterExtension final Rig rig = new Rig();
  private final InMemoryMetricReader reader = InMemoryMetricReader.create();

  @Test
  void aRecoveredFailureIsAFailedAttemptOfACallThatSucceeded() {
    Backend store = new Backend();
    store.script =
        call -> {
          if (call.number == 1) {
            call.fail(Status.UNAVAILABLE);
          } else {
            call.succeed();
          }
        };
    Server server = rig.server(Transport.NETTY, builder -> {}, store.service());
    ManagedChannelBuilder<?> channelBuilder =
        NettyChannelBuilder.forAddress(server.getListenSockets().get(0)).usePlaintext();
    OpenTelemetrySdk openTelemetry =
        OpenTelemetrySdk.builder()
            .setMeterProvider(SdkMeterProvider.builder().registerMetricReader(reader).build())
            .build();
    rig.afterwards(openTelemetry::close);
    DeadlineBudgets budgets = DeadlineBudgets.builder("orders").build();
    ServiceConfig config = Configs.retrying(2, 1);

    ManagedChannelBuilder<?> wrapped = budgets.wrap(channelBuilder, config);
    GrpcOpenTelemetry.newBuilder().sdk(openTelemetry).build().configureChannelBuilder(wrapped);

    assertThat(Reply.get(rig.open(wrapped, builder -> {}), CallOptions.DEFAULT).code())
        .isEqualTo(Status.Code.OK);
    assertThat(statusesOf("grpc.client.call.duration")).containsExactly("OK");
    assertThat(statusesOf("grpc.client.attempt.duration"))
        .containsExactlyInAnyOrder("UNAVAILABLE", "OK");
  }

  private List<String> statusesOf(String histogram) {
    return reader.collectAllMetrics().stream()
        .filter(metric -> metric.getName().equals(histogram))
        .flatMap(metric -> metric.getHistogramData().getPoints().stream())
        .map(point -> point.getAttributes().get(AttributeKey.stringKey("grpc.status")))
        .toList();
  }
}
