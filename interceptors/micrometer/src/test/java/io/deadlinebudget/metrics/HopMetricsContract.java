package io.deadlinebudget.metrics;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.HandlerRegistry;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerMethodDefinition;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What every SDK must show of hops. */
abstract class HopMetricsContract extends MetricsFixture {
  private static final HopPolicy CAP_50 = HopPolicy.defaults().withCap(ofMillis(50));

  /** Returns a channel to "orders", which passes each call on to the same method of "store". */
  private Channel chain(DeadlineBudgets.Builder ordersSettings, DeadlineBudgets.Builder store) {
    DeadlineBudgets orders = ordersSettings.build();
    Channel next =
        ClientInterceptors.intercept(serve(store.build(), slow()), orders.clientInterceptor());
    return serve(
        orders,
        get(
            (request, response) ->
                ClientCalls.asyncUnaryCall(
                    next.newCall(GET, CallOptions.DEFAULT), request, response)));
  }

  @Test
  void eachHopShowsWhatItReceivedWasGrantedSpentAndHadLeft() {
    Reply reply =
        call(chain(budgets("orders"), budgets("store").inbound(CAP_50)), rig.within(300), 40);
    rig.advance(40);

    assertThat(reply.code()).isEqualTo(Status.Code.OK);
    assertTimes(only("hop.received", "budget.service=orders"), 1, 300);
    assertTimes(only("hop.granted", "budget.hop=outbound", "budget.limit=inherited"), 1, 270);
    assertTimes(only("hop.remaining", "budget.hop=outbound"), 1, 230);
    assertTimes(only("hop.received", "budget.service=store"), 1, 270);
    assertTimes(only("hop.granted", "budget.service=store", "budget.limit=cap"), 1, 50);
    assertTimes(only("hop.remaining", "budget.service=store"), 1, 10);
    assertTimes(only("hop.duration", "budget.hop=outbound", "grpc.target=localhost"), 1, 40);
    assertThat(only("hop.duration", "budget.service=store").attributes())
        .isEqualTo(
            Map.of(
                "budget.service", "store",
                "budget.hop", "inbound",
                "budget.mode", "enforce",
                "grpc.method", "shop.Store/Get",
                "grpc.target", "none",
                "grpc.status", "OK"));
    assertThat(series("hop.verdicts")).isEmpty();
    assertThat(series("hop.no_deadline")).isEmpty();
  }

  @Test
  void bucketsTellTheMedianFromTheTail() {
    Channel store = serve(budgets("store").build(), slow());
    for (int i = 1; i <= 100; i++) {
      call(store, rig.within(1000), i <= 50 ? 4 : i <= 95 ? 12 : i <= 99 ? 60 : 400);
    }
    rig.advance(400);

    assertThat(only("hop.duration").atMost())
        .containsAllEntriesOf(Map.of(0.003, 0L, 0.005, 50L, 0.01, 50L, 0.015, 95L))
        .containsAllEntriesOf(Map.of(0.05, 95L, 0.075, 99L, 0.3, 99L, 0.5, 100L));
  }

  @Test
  void aCallWithNoDeadlineIsCountedAndGetsTheDefaultTimeout() {
    call(serve(budgets("store").build(), slow()), CallOptions.DEFAULT, 1);

    assertThat(value("hop.no_deadline")).isEqualTo(1);
    assertThat(series("hop.received")).isEmpty();
    assertTimes(only("hop.granted", "budget.limit=default"), 1, 30_000);
  }

  @Test
  void aRouteShowsWhatItsCallersSentAndAJobDoesNot() {
    DeadlineBudgets edge = budgets("edge").build();
    edge.receive("GET /card", false, ofMillis(300), name -> null, "peer").end(Status.Code.OK);
    edge.receive("GET /card", false, null, name -> null, "peer").end(Status.Code.OK);
    edge.open("job", ofMillis(500)).close();

    assertTimes(only("hop.received"), 1, 300);
    assertTimes(only("hop.queued"), 2, 0);
    assertThat(value("hop.no_deadline")).isEqualTo(1);
  }

  @Test
  void aDeadlineOfCenturiesCountsAsAnHour() {
    Channel store = serve(budgets("store").build(), slow());
    call(store, rig.within(TimeUnit.DAYS.toMillis(36_000)), 1);

    assertTimes(only("hop.received"), 1, 3_600_000);
  }

  @Test
  void aCutIsOwnWhereItHappensAndForwardedAbove() {
    call(chain(budgets("orders"), budgets("store").inbound(CAP_50)), rig.within(300), 80);
    rig.advance(80);

    assertThat(value("hop.verdicts", "budget.origin=own", "budget.limit=cap")).isEqualTo(1);
    assertThat(value("hop.verdicts", "budget.origin=own", "budget.service=store")).isEqualTo(1);
    assertThat(series("hop.verdicts", "budget.origin=forwarded", "budget.service=orders"))
        .hasSize(2);
    assertTimes(only("hop.overrun", "budget.service=store"), 1, 30);
    assertTimes(only("hop.remaining", "budget.service=store"), 1, 0);
  }

  @Test
  void aProxyCountsItsOutboundCutOnce() {
    HopPolicy minimum = HopPolicy.defaults().withMinimum(ofMillis(280));
    call(chain(budgets("orders").outbound(minimum), budgets("store")), rig.within(300), 1);

    assertThat(
            value(
                "hop.verdicts", "budget.hop=outbound", "budget.origin=own", "budget.limit=minimum"))
        .isEqualTo(1);
    assertThat(value("hop.verdicts", "budget.hop=inbound", "budget.origin=forwarded")).isEqualTo(1);
  }

  @Test
  void aHandlersOwnDeadlineExceededIsNoCut() {
    Channel store =
        serve(
            budgets("store").build(),
            get((request, response) -> response.onError(Status.DEADLINE_EXCEEDED.asException())));
    call(store, rig.within(300), 0);

    assertThat(only("hop.verdicts").attributes()).containsEntry("budget.origin", "reported");
  }

  @Test
  void aScopeOwnsItsCutEvenIfItsVerdictMustRespellItsName() {
    try (var scope = budgets("job").build().open("GET /orders?id", ofMillis(20))) {
      rig.advance(25);
    }

    assertThat(value("hop.verdicts", "budget.hop=entry", "budget.origin=own")).isEqualTo(1);
    assertTimes(only("hop.remaining"), 1, 0);
  }

  @Test
  void observedAndEnforcedCutsAreToldApart() {
    DeadlineBudgets budgets = budgets("store").inbound(CAP_50).mode(Mode.OBSERVE).build();
    Channel store = serve(budgets, slow());
    call(store, rig.within(300), 80);
    budgets.setMode(Mode.ENFORCE);
    call(store, rig.within(300), 80);
    rig.advance(80);

    assertThat(value("hop.verdicts", "budget.mode=observe", "budget.origin=own")).isEqualTo(1);
    assertThat(value("hop.verdicts", "budget.mode=enforce", "budget.origin=own")).isEqualTo(1);
    assertTimes(only("hop.duration", "budget.mode=observe", "grpc.status=OK"), 1, 80);
    assertTimes(
        only("hop.duration", "budget.mode=enforce", "grpc.status=DEADLINE_EXCEEDED"), 1, 50);
  }

  @ParameterizedTest
  @EnumSource
  void inventedMethodsAndVerdictsMakeNoNewSeries(Transport transport) {
    DeadlineBudgets budgets = DeadlineBudgets.builder("proxy").addListener(listener()).build();
    HandlerRegistry anyMethod =
        new HandlerRegistry() {
          @Override
          public ServerMethodDefinition<?, ?> lookupMethod(String name, String authority) {
            Verdict invented = Verdict.of(name, name, Limit.CAP, ofMillis(1));
            return ServerMethodDefinition.create(
                Methods.of(name, MethodDescriptor.MethodType.UNARY),
                ServerCalls.asyncUnaryCall(
                    (request, response) -> response.onError(invented.asException())));
          }
        };
    Server server =
        rig.server(
            transport, builder -> budgets.configure(builder).fallbackHandlerRegistry(anyMethod));
    Channel channel = rig.channel(server, budgets::configure);

    int afterFirst = 0;
    for (int i = 0; i < 50; i++) {
      var method = Methods.of("invented.S" + i + "/M", MethodDescriptor.MethodType.UNARY);
      Reply reply = Reply.open(channel, method, CallOptions.DEFAULT).finish("request");
      assertThat(reply.verdict().service()).isEqualTo(method.getFullMethodName());
      afterFirst = i == 0 ? points().size() : afterFirst;
    }

    assertThat(points()).hasSize(afterFirst);
    assertThat(points().toString()).doesNotContain("invented");
    assertThat(
            value(
                "hop.verdicts",
                "budget.hop=outbound",
                "grpc.method=other",
                "budget.origin=forwarded"))
        .isEqualTo(50);
  }

  @Test
  void namesBeyondTheMostThatAreKeptCountAsOther() {
    DeadlineBudgets budgets = budgets("gateway").build();
    for (int i = 0; i < 1_010; i++) {
      budgets.open("/orders/" + i, ofMillis(100)).close();
    }
    budgets.open("/orders/0", ofMillis(100)).close();

    assertThat(series("hop.duration")).hasSize(1_001);
    assertThat(value("hop.duration", "grpc.method=other")).isEqualTo(10);
    assertThat(value("hop.duration", "grpc.method=/orders/0")).isEqualTo(2);
  }
}
