package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status.Code;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OutboundDeadlineTest {
  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  private Channel channel(DeadlineBudgets.Builder settings) {
    return rig.virtualChannel(rig.virtualServer(store.service()), settings.build()::configure);
  }

  private DeadlineBudgets.Builder orders(HopPolicy policy) {
    return rig.virtualBudgets("orders").outbound(policy);
  }

  /** Starts an inbound call of orders, and returns the Context of its handler. */
  private Context serving(DeadlineBudgets orders, long millis) {
    Backend handler = new Backend();
    Reply.get(
        rig.virtualChannel(rig.virtualServer(orders::configure, handler.service())),
        rig.within(millis));
    return handler.call(1).context;
  }

  @Test
  void eachCallOfALongLivedStubGetsAFreshDefaultTimeout() {
    Channel stub = channel(orders(HopPolicy.defaults().withDefaultTimeout(ofMillis(300))));

    Reply first = Reply.get(stub, CallOptions.DEFAULT);
    rig.advance(10_000);
    Reply.get(stub, CallOptions.DEFAULT);

    assertThat(store.calls).extracting(call -> call.received).containsExactly(300L, 300L);
    assertThat(first.verdict().limit()).isEqualTo(Limit.DEFAULT);
  }

  @Test
  void aServiceWithNoSettingsGivesCallsThirtySeconds() {
    Reply.get(channel(rig.virtualBudgets("orders")), CallOptions.DEFAULT);

    assertThat(store.call(1).received).isEqualTo(30_000);
  }

  @Test
  void aStubMayAskForMoreThanTheDefaultTimeoutButNotForMoreThanTheCap() {
    Channel stub =
        channel(
            orders(HopPolicy.defaults().withDefaultTimeout(ofSeconds(1)).withCap(ofSeconds(10))));

    Reply modest = Reply.get(stub, rig.within(5_000));
    Reply greedy = Reply.get(stub, rig.within(60_000));
    rig.advance(10_000);

    assertThat(store.calls).extracting(call -> call.received).containsExactly(5_000L, 10_000L);
    assertThat(modest.verdict().limit()).isEqualTo(Limit.EXPLICIT);
    assertThat(greedy.verdict().limit()).isEqualTo(Limit.CAP);
  }

  @Test
  void aStubWhoseDeadlinePassedLongAgoFailsLocallyAndIsPointedAt() {
    Channel stub = channel(rig.virtualBudgets("orders"));
    CallOptions kept = rig.within(100);
    rig.advance(60_100);

    Reply reply = Reply.get(stub, kept);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(reply.status().getDescription()).contains("passed 60000 ms", "stub is reused");
    assertThat(store.calls).isEmpty();
  }

  @Test
  void afterLongLocalWorkTheInheritedDeadlineIsBlamedAndNotTheCap() throws Exception {
    DeadlineBudgets orders =
        orders(HopPolicy.defaults().withCap(ofSeconds(3)))
            .reserve(Reserve.fixed(ofMillis(20)))
            .build();
    Channel stub = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Context handler = serving(orders, 1500);
    rig.advance(1400);

    Reply reply = handler.call(() -> Reply.get(stub, CallOptions.DEFAULT));
    rig.advance(80);

    assertThat(store.call(1).received).isEqualTo(80);
    assertThat(reply.verdict())
        .isEqualTo(
            Verdict.of("orders", "shop.Store/Get", Limit.INHERITED, ofMillis(80))
                .withSpent(ofMillis(80))
                .withStage(Verdict.Stage.WAITING));
  }

  @Test
  void sequentialCallsShareWhatIsLeftAndNeverEatTheReserve() throws Exception {
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Channel stub = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Context handler = serving(orders, 1000);

    for (int call = 0; call < 3; call++) {
      handler.run(() -> Reply.get(stub, CallOptions.DEFAULT));
      rig.advance(300);
    }
    Reply fourth = handler.call(() -> Reply.get(stub, CallOptions.DEFAULT));

    assertThat(store.calls).extracting(call -> call.received).containsExactly(900L, 600L, 300L);
    assertThat(fourth.verdict().stage()).isEqualTo(Verdict.Stage.NOT_STARTED);
  }

  @Test
  void aTighterContextWithinAHandlerPaysNoSecondReserve() {
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Channel stub = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Context handler = serving(orders, 1000);

    for (long millis : new long[] {200, 950}) {
      handler
          .withDeadline(rig.time.deadlineAfter(ofMillis(millis)), rig.time.scheduler())
          .run(() -> Reply.get(stub, CallOptions.DEFAULT));
    }

    assertThat(store.calls).extracting(call -> call.received).containsExactly(200L, 900L);
  }

  @Test
  void aForkedContextIsFreeOfTheHandlersBudget() {
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Channel stub = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Context forked = serving(orders, 100).fork();
    rig.advance(500);

    forked.run(() -> Reply.get(stub, CallOptions.DEFAULT));
    forked
        .withDeadline(rig.time.deadlineAfter(ofSeconds(2)), rig.time.scheduler())
        .run(() -> Reply.get(stub, CallOptions.DEFAULT));

    assertThat(store.calls).extracting(call -> call.received).containsExactly(30_000L, 1800L);
  }

  @Test
  void aCallBelowItsMinimumIsNotSent() {
    Channel stub = channel(orders(HopPolicy.defaults().withMinimum(ofMillis(40))));

    Reply refused = Reply.get(stub, rig.within(39));
    Reply.get(stub, rig.within(40));

    assertThat(refused.status().getDescription())
        .isEqualTo(
            "verdict: service=orders method=shop.Store/Get limit=minimum budget=39ms spent=0ms"
                + " needed=40ms (not started)");
    assertThat(store.calls).extracting(call -> call.received).containsExactly(40L);
  }

  @Test
  void aSettingFallsThroughFromMethodToServiceToAll() {
    Channel stub =
        channel(
            orders(HopPolicy.defaults().withDefaultTimeout(ofMillis(700)))
                .outbound("shop.Store", HopPolicy.defaults().withCap(ofMillis(900)))
                .outbound("shop.Store/Get", HopPolicy.defaults().withMinimum(ofMillis(5))));

    Reply.get(stub, CallOptions.DEFAULT);
    Reply.get(stub, rig.within(5_000));

    assertThat(store.calls).extracting(call -> call.received).containsExactly(700L, 900L);
  }

  @Test
  void theServiceConfigsTimeoutReplacesTheDefaultAndCapsTheStub() {
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Channel stub =
        rig.virtualChannel(
            rig.virtualServer(store.service()),
            builder -> orders.configure(builder, Configs.of("'timeout':'60s'")));

    Reply.get(stub, CallOptions.DEFAULT);
    Reply.get(stub, rig.within(90_000));
    Reply.get(stub, rig.within(10));

    assertThat(store.calls)
        .extracting(call -> call.received)
        .containsExactly(60_000L, 60_000L, 10L);
  }

  @Test
  void onlyAPolicyThatNamesAStreamLimitsIt() {
    HopPolicy brief = HopPolicy.defaults().withDefaultTimeout(ofMillis(200)).withCap(ofSeconds(1));
    Channel stub =
        channel(orders(brief).outbound("shop.Store", brief).outbound("shop.Store/List", brief));

    Reply.open(stub, Methods.CHAT, CallOptions.DEFAULT);
    Reply.open(stub, Methods.LIST, CallOptions.DEFAULT);

    assertThat(store.calls).extracting(call -> call.received).containsExactly(-1L, 200L);
  }

  @ParameterizedTest
  @EnumSource
  void aLocalRefusalReachesBlockingFutureAndAsyncStubs(Transport transport) {
    DeadlineBudgets orders =
        rig.budgets("orders").outbound(HopPolicy.defaults().withMinimum(ofSeconds(20))).build();
    Channel stub = rig.channel(rig.server(transport, b -> {}, store.service()), orders::configure);
    CallOptions tooShort = CallOptions.DEFAULT.withDeadlineAfter(10, TimeUnit.SECONDS);

    assertThatThrownBy(() -> ClientCalls.blockingUnaryCall(stub, Methods.GET, tooShort, ""))
        .hasMessageContaining("limit=minimum");
    assertThatThrownBy(
            () -> ClientCalls.blockingServerStreamingCall(stub, Methods.LIST, tooShort, "").next())
        .hasMessageContaining("limit=minimum");
    assertThatThrownBy(
            () -> ClientCalls.futureUnaryCall(stub.newCall(Methods.GET, tooShort), "").get())
        .satisfies(e -> assertThat(Verdict.from(e).orElseThrow().limit()).isEqualTo(Limit.MINIMUM));
    assertThat(Reply.open(stub, Methods.CHAT, tooShort).verdict().limit()).isEqualTo(Limit.MINIMUM);
    assertThat(store.calls).isEmpty();
  }

  @Test
  void waitingForAServerThatIsNotThereEndsAtTheDefaultTimeoutAndSaysSo() throws Exception {
    DeadlineBudgets orders =
        rig.budgets("orders")
            .outbound(HopPolicy.defaults().withDefaultTimeout(ofMillis(400)))
            .build();
    // It accepts connections and never speaks HTTP/2, so the channel never becomes ready.
    try (ServerSocket mute = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Channel stub =
          rig.open(
              NettyChannelBuilder.forAddress(mute.getLocalSocketAddress()).usePlaintext(),
              builder -> orders.configure(builder, Configs.of("'waitForReady':true")));

      Reply reply = Reply.get(stub, CallOptions.DEFAULT);

      assertThat(reply.verdict().limit()).isEqualTo(Limit.DEFAULT);
      assertThat(reply.verdict().spent()).isGreaterThanOrEqualTo(ofMillis(400));
      assertThat(reply.status().getDescription())
          .contains("no connection was made")
          .containsIgnoringCase("deadline exceeded after");
    }
  }

  @Test
  void theConfigsWaitForReadyOutlastsAServerThatIsNotStarted() {
    DeadlineBudgets orders = orders(HopPolicy.defaults().withDefaultTimeout(ofMillis(400))).build();
    Channel stub =
        rig.open(
            InProcessChannelBuilder.forName("not started")
                .directExecutor()
                .scheduledExecutorService(rig.time.scheduler()),
            builder -> orders.configure(builder, Configs.of("'waitForReady':true")));

    Reply reply = Reply.get(stub, CallOptions.DEFAULT);
    rig.advance(399);
    assertThat(reply.isClosed()).isFalse();
    rig.advance(1);

    assertThat(reply.verdict().stage()).isEqualTo(Verdict.Stage.CONNECTING);
  }

  @Test
  void aTimeoutOnAConnectedChannelSaysThatItWaitedForTheAnswer() {
    Channel stub =
        rig.channel(
            rig.server(Transport.NETTY, b -> {}, store.service()),
            rig.budgets("orders").build()::configure);
    Reply warmUp = Reply.get(stub, CallOptions.DEFAULT);
    store.call(1).succeed();
    assertThat(warmUp.code()).isEqualTo(Code.OK);

    Reply reply =
        Reply.get(stub, CallOptions.DEFAULT.withDeadlineAfter(300, TimeUnit.MILLISECONDS));

    assertThat(reply.verdict().stage()).isEqualTo(Verdict.Stage.WAITING);
  }
}
