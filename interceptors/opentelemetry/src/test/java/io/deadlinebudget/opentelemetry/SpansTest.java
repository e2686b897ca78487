package io.deadlinebudget.opentelemetry;

import static java.time.Duration.ofMillis;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.opentelemetry.GrpcOpenTelemetry;
import io.grpc.stub.ClientCalls;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The spans are those of gRPC's own plugin, whose tracing this module's build turns on. */
class SpansTest {
  private static final String SERVER_SPAN = "Recv.shop.Store.Get";
  private static final HopPolicy CAP_50 = HopPolicy.defaults().withCap(ofMillis(50));
  private static final ServerServiceDefinition SILENT = Handlers.get((request, response) -> {});

  @RegisterExtension final Rig rig = new Rig();

  private final InMemorySpanExporter exporter = InMemorySpanExporter.create();
  private final OpenTelemetry openTelemetry =
      OpenTelemetrySdk.builder()
          .setTracerProvider(
              SdkTracerProvider.builder()
                  .addSpanProcessor(SimpleSpanProcessor.create(exporter))
                  .build())
          .build();
  private final BudgetListener listener = OpenTelemetryListener.create(openTelemetry);
  private final GrpcOpenTelemetry plugin =
      GrpcOpenTelemetry.newBuilder().sdk(openTelemetry).build();

  private static void configure(ServerBuilder<?> serverBuilder, OpenTelemetry openTelemetry) {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .addListener(OpenTelemetryListener.create(openTelemetry))
            .build();
    budgets.configure(serverBuilder);
    GrpcOpenTelemetry.newBuilder().sdk(openTelemetry).build().configureServerBuilder(serverBuilder);
  }

  private Channel traced(DeadlineBudgets budgets, ServerServiceDefinition service) {
    return rig.virtualChannel(
        rig.virtualServer(
            server -> plugin.configureServerBuilder(budgets.configure(server)), service));
  }

  private DeadlineBudgets.Builder budgets(String name) {
    return rig.virtualBudgets(name).addListener(listener);
  }

  private SpanData span(String name) {
    List<SpanData> named =
        exporter.getFinishedSpanItems().stream()
            .filter(span -> span.getName().equals(name))
            .toList();
    assertThat(named).as("%s among %s", name, exporter.getFinishedSpanItems()).hasSize(1);
    return named.get(0);
  }

  private static Map<String, Object> byName(Attributes attributes) {
    return attributes.asMap().entrySet().stream()
        .collect(toMap(entry -> entry.getKey().getKey(), Map.Entry::getValue));
  }

  @ParameterizedTest
  @EnumSource
  void theOrderInTheManualPutsTheBudgetOnTheServersSpan(Transport transport)
      throws InterruptedException {
    Server server =
        rig.server(
            transport,
            builder -> configure(builder, openTelemetry),
            Handlers.answering(request -> "ok"));

    assertThat(Reply.get(rig.channel(server), CallOptions.DEFAULT).code())
        .isEqualTo(Status.Code.OK);
    assertThat(server.shutdown().awaitTermination(30, TimeUnit.SECONDS)).isTrue();
    assertThat(byName(span(SERVER_SPAN).getAttributes()))
        .containsEntry("budget.granted", 30.0)
        .containsEntry("budget.limit", "default")
        .containsEntry("budget.status", "OK");
  }

  @Test
  void theOtherOrderLeavesTheServersSpanBare() {
    DeadlineBudgets budgets = budgets("store").build();
    Server server =
        rig.virtualServer(
            builder -> {
              plugin.configureServerBuilder(builder);
              budgets.configure(builder);
            },
            Handlers.answering(request -> "ok"));
    Reply.get(rig.virtualChannel(server), rig.within(300));

    assertThat(byName(span(SERVER_SPAN).getAttributes())).doesNotContainKey("budget.granted");
  }

  @Test
  void aCapThatFiresOnATimerLeavesItsVerdictOnTheServersSpan() {
    Reply.get(traced(budgets("store").inbound(CAP_50).build(), SILENT), rig.within(300));
    rig.advance(50);

    assertThat(byName(span(SERVER_SPAN).getAttributes()))
        .containsEntry("budget.received", 0.3)
        .containsEntry("budget.granted", 0.05)
        .containsEntry("budget.reserve", 0.005)
        .containsEntry("budget.mode", "enforce")
        .containsEntry("budget.verdict.service", "store")
        .containsEntry("budget.verdict.method", "shop.Store/Get")
        .containsEntry("budget.verdict.limit", "cap")
        .containsEntry("budget.verdict.origin", "own")
        .containsEntry("budget.verdict.spent", 0.05);
    assertThat(exporter.getFinishedSpanItems()).hasSize(1);
  }

  @Test
  void anOutboundCallIsAnEventAndLeavesTheServersOwnNumbersAlone() {
    DeadlineBudgets orders = budgets("orders").outbound(CAP_50).build();
    Channel store =
        rig.virtualChannel(
            rig.virtualServer(SILENT),
            channel -> plugin.configureChannelBuilder(orders.configure(channel)));
    ServerServiceDefinition proxy =
        Handlers.get(
            (request, response) ->
                ClientCalls.asyncUnaryCall(
                    store.newCall(Methods.GET, CallOptions.DEFAULT), request, response));
    Reply.get(traced(orders, proxy), rig.within(300));
    rig.advance(50);

    SpanData server = span(SERVER_SPAN);
    assertThat(byName(server.getAttributes()))
        .containsEntry("budget.granted", 0.3)
        .containsEntry("budget.verdict.origin", "forwarded");
    assertThat(server.getEvents())
        .filteredOn(event -> event.getName().equals("deadline_budget.hop"))
        .singleElement()
        .satisfies(
            event ->
                assertThat(byName(event.getAttributes()))
                    .containsEntry("budget.hop", "outbound")
                    .containsEntry("budget.granted", 0.05)
                    .containsEntry("budget.attempts", 1L)
                    .containsEntry("budget.verdict.origin", "own"));
    assertThat(span("Sent.shop.Store.Get").getParentSpanId()).isEqualTo(server.getSpanId());
  }

  @Test
  void aVerdictThatComesAfterTheSpanHasEndedGetsAChildSpan() {
    Reply.get(traced(budgets("store").build(), SILENT), rig.within(300));
    rig.advance(300);

    SpanData verdict = span("deadline_budget.verdict");
    assertThat(verdict.getParentSpanId()).isEqualTo(span(SERVER_SPAN).getSpanId());
    assertThat(byName(verdict.getAttributes())).containsEntry("budget.verdict.limit", "inherited");
    assertThat(byName(span(SERVER_SPAN).getAttributes())).containsEntry("budget.granted", 0.3);
  }

  @Test
  void anEntryPutsItsBudgetOnTheSpanOfItsRequest() {
    Span request = openTelemetry.getTracer("http").spanBuilder("GET /orders").startSpan();
    try (var current = request.makeCurrent();
        var entry = budgets("gateway").build().open("orders", Duration.ofSeconds(2))) {
      rig.advance(500);
    }
    request.end();

    assertThat(byName(span("GET /orders").getAttributes()))
        .containsEntry("budget.hop", "entry")
        .containsEntry("budget.granted", 2.0)
        .containsEntry("budget.spent", 0.5);
  }

  @Test
  void manyHopsLeaveRoomForAVerdictAndForTheApplicationsEvents() {
    Span request = openTelemetry.getTracer("http").spanBuilder("GET /orders").startSpan();
    try (var current = request.makeCurrent();
        var entry = budgets("gateway").build().open("orders", Duration.ofSeconds(2))) {
      for (int i = 0; i < 500; i++) {
        Budget.current().open("row", CAP_50).close();
      }
      try (var slow = Budget.current().open("slow", CAP_50)) {
        rig.advance(50);
      }
      request.addEvent("own");
    }
    request.end();

    assertThat(span("GET /orders").getEvents())
        .extracting(
            event -> byName(event.getAttributes()).getOrDefault("budget.method", event.getName()))
        .hasSize(24 + 2)
        .endsWith("row", "slow", "own");
  }

  @Test
  void aHopOutsideAnySpanStartsNoTrace() {
    try (var entry = budgets("job").build().open("nightly", ofMillis(10))) {
      rig.advance(20);
      assertThat(entry.isOver()).isTrue();
    }

    assertThat(exporter.getFinishedSpanItems()).isEmpty();
  }
}
