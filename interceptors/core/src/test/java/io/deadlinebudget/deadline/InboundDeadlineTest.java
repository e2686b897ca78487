package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.stub.ServerCallStreamObserver;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class InboundDeadlineTest {
  /** Stands for a host that leaves the caller's deadline out of the Context. */
  static final ServerInterceptor WITHOUT_DEADLINE =
      new ServerInterceptor() {
        @Override
        public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
          return Contexts.interceptCall(Context.ROOT, call, headers, next);
        }
      };

  @RegisterExtension final Rig rig = new Rig();
  final Backend handler = new Backend();

  private Channel serve(HopPolicy policy) {
    return serve(rig.virtualBudgets("orders").inbound(policy));
  }

  private Channel serve(DeadlineBudgets.Builder settings) {
    return rig.virtualChannel(rig.virtualServer(settings.build()::configure, handler.service()));
  }

  @Test
  void theBudgetIsTheTighterOfTheCallersDeadlineAndTheCap() {
    Channel orders = serve(HopPolicy.defaults().withCap(ofSeconds(2)));

    Reply.get(orders, rig.within(500));
    Reply.get(orders, rig.within(5_000));
    Reply.get(orders, CallOptions.DEFAULT);

    assertThat(handler.calls).extracting(call -> call.received).containsExactly(500L, 2000L, 2000L);
  }

  @Test
  void aCallersTighterDeadlineCostsNoTimer() {
    Reply.get(rig.virtualChannel(rig.virtualServer(handler.service())), rig.within(500));
    int plain = rig.time.pendingTimers();

    Reply.get(serve(HopPolicy.defaults().withCap(ofSeconds(2))), rig.within(500));

    assertThat(rig.time.pendingTimers()).isEqualTo(2 * plain);
  }

  @Test
  void noTimerOutlivesItsCallHoweverThatEnds() {
    Channel orders = serve(HopPolicy.defaults());
    Reply.get(orders, CallOptions.DEFAULT);
    Reply.get(orders, CallOptions.DEFAULT);
    Reply cancelled = Reply.get(orders, CallOptions.DEFAULT);
    assertThat(rig.time.pendingTimers()).isEqualTo(3);

    handler.call(1).succeed();
    handler.call(2).fail(Status.INTERNAL);
    cancelled.call.cancel("left", null);
    ServerServiceDefinition broken =
        Handlers.service(
            Methods.GET,
            (call, headers) -> {
              throw new IllegalStateException("thrown on purpose");
            });
    Server server = rig.virtualServer(rig.virtualBudgets("broken").build()::configure, broken);

    assertThat(Reply.get(rig.virtualChannel(server), CallOptions.DEFAULT).code())
        .isEqualTo(Code.UNKNOWN);
    assertThat(rig.time.pendingTimers()).isZero();
    assertThat(rig.heard.ended).hasSize(4);
  }

  static Stream<MethodDescriptor<String, String>> everyType() {
    return Stream.of(Methods.GET, Methods.LIST, Methods.UPLOAD, Methods.CHAT);
  }

  @ParameterizedTest
  @MethodSource("everyType")
  void aCallBelowItsMinimumIsRefusedTrailersOnly(MethodDescriptor<String, String> method) {
    DeadlineBudgets orders =
        rig.budgets("orders").inbound(HopPolicy.defaults().withMinimum(ofSeconds(60))).build();
    for (Transport transport : Transport.values()) {
      Channel channel = rig.channel(rig.server(transport, orders::configure, handler.service()));

      Reply reply =
          Reply.open(channel, method, CallOptions.DEFAULT.withDeadlineAfter(30, TimeUnit.SECONDS))
              .finish("request");

      assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
      assertThat(reply.verdict().needed()).contains(ofSeconds(60));
      assertThat(reply.headers).isNull();
    }
    assertThat(handler.calls).isEmpty();
  }

  @ParameterizedTest
  @MethodSource("everyType")
  void aCapThatNamesTheMethodEndsItAndTheHandlerSeesACancellation(
      MethodDescriptor<String, String> method) {
    Channel orders =
        serve(
            rig.virtualBudgets("orders")
                .inbound(method.getFullMethodName(), HopPolicy.defaults().withCap(ofMillis(100))));

    Reply reply = Reply.open(orders, method, rig.within(1000)).finish("request");
    rig.advance(100);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.CAP);
    assertThat(handler.call(1).isCancelled()).isTrue();
    assertThat(handler.call(1).call.isCancelled()).isTrue();
    assertThat(handler.call(1).context.isCancelled()).isTrue();
  }

  @Test
  void theMinimumIsCheckedAgainRightBeforeTheHandler() {
    Channel orders = serve(HopPolicy.defaults().withMinimum(ofMillis(50)));

    Reply reply = Reply.open(orders, Methods.GET, rig.within(100));
    rig.advance(60);
    reply.finish("request");

    assertThat(reply.verdict().limit()).isEqualTo(Limit.MINIMUM);
    assertThat(reply.verdict().spent()).isEqualTo(ofMillis(60));
    assertThat(handler.call(1).halfClosed).isFalse();
    assertThat(handler.call(1).isCancelled()).isTrue();
  }

  @Test
  void theWaitForTheExecutorCountsAgainstTheCap() {
    Queue<Runnable> waiting = new ConcurrentLinkedQueue<>();
    DeadlineBudgets orders =
        rig.virtualBudgets("orders").inbound(HopPolicy.defaults().withCap(ofMillis(100))).build();
    Server server =
        rig.virtualServer(b -> orders.configure(b).executor(waiting::add), handler.service());

    Reply.get(rig.virtualChannel(server), rig.within(1000));
    rig.advance(70);
    while (!waiting.isEmpty()) {
      waiting.remove().run();
    }
    handler.call(1).succeed();

    assertThat(handler.call(1).received).isEqualTo(30);
    assertThat(rig.heard.ended.get(0).outcome().queued()).isEqualTo(ofMillis(70));
    assertThat(rig.heard.started.get(0).inherited()).contains(ofSeconds(1));
  }

  @ParameterizedTest
  @EnumSource
  void theDefaultTimeoutAnswersForABlockedHandlerWhoseLateReplyThrowsNothing(Transport transport)
      throws Exception {
    CountDownLatch blocked = new CountDownLatch(1);
    CountDownLatch release = new CountDownLatch(1);
    CompletableFuture<Boolean> sawCancellation = new CompletableFuture<>();
    DeadlineBudgets orders =
        rig.virtualBudgets("orders")
            .inbound(HopPolicy.defaults().withDefaultTimeout(ofMillis(200)))
            .build();
    ServerServiceDefinition slow =
        Handlers.get(
            (request, response) -> {
              blocked.countDown();
              Handlers.await(release);
              Handlers.reply(response, "late");
              sawCancellation.complete(((ServerCallStreamObserver<?>) response).isCancelled());
            });
    Reply reply =
        Reply.get(rig.channel(rig.server(transport, orders::configure, slow)), CallOptions.DEFAULT);
    Handlers.await(blocked);

    rig.advance(200);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.DEFAULT);
    rig.advance(800);
    release.countDown();
    assertThat(sawCancellation.get()).isTrue();
    assertThat(reply.messages).isEmpty();
    assertThat(reply.closes).hasValue(1);
    assertThat(rig.heard.ended).hasSize(1);
    assertThat(rig.heard.overruns).containsExactly(ofMillis(800));
  }

  @ParameterizedTest
  @EnumSource
  void callsThatExpireBehindABlockedWorkerRunNoHandlerAndLogNothing(Transport transport)
      throws Exception {
    List<LogRecord> logged = captureWarnings();
    CountDownLatch release = new CountDownLatch(1);
    ExecutorService worker = Executors.newSingleThreadExecutor();
    rig.afterwards(worker::shutdownNow);
    DeadlineBudgets orders = rig.budgets("orders").build();
    Server server =
        rig.server(transport, b -> orders.configure(b).executor(worker), handler.service());
    Channel channel = rig.channel(server);
    handler.script = Backend.Served::succeed;
    assertThat(Reply.get(channel, CallOptions.DEFAULT).code()).isEqualTo(Code.OK);
    worker.execute(() -> Handlers.await(release));

    List<Reply> queued = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      CallOptions brief = CallOptions.DEFAULT.withDeadlineAfter(100, TimeUnit.MILLISECONDS);
      queued.add(Reply.open(channel, i < 5 ? Methods.GET : Methods.CHAT, brief).finish("request"));
    }
    assertThat(queued).extracting(Reply::code).containsOnly(Code.DEADLINE_EXCEEDED);
    // The server's clock for a call starts when it arrives, so let that one run out as well.
    Reply.get(channel, CallOptions.DEFAULT.withDeadlineAfter(400, TimeUnit.MILLISECONDS)).status();
    release.countDown();
    assertThat(Reply.open(channel, Methods.PUT, CallOptions.DEFAULT).finish("last").code())
        .isEqualTo(Code.OK);

    assertThat(handler.calls.stream().filter(call -> call.halfClosed).count()).isBetween(2L, 3L);
    assertThat(handler.calls).noneMatch(call -> call.call.getMethodDescriptor() == Methods.CHAT);
    assertThat(logged).isEmpty();
  }

  @Test
  void defaultTimeoutsOnBothSidesLetStreamsAndHealthWatchesLive() {
    HopPolicy brief = HopPolicy.defaults().withDefaultTimeout(ofMillis(200));
    DeadlineBudgets both = rig.virtualBudgets("orders").inbound(brief).outbound(brief).build();
    var watch = Methods.of("grpc.health.v1.Health/Watch", MethodType.SERVER_STREAMING);
    Server server =
        rig.virtualServer(both::configure, handler.service(), Handlers.service(watch, handler));
    Channel channel = rig.virtualChannel(server, both::configure);

    List<Reply> streams =
        Stream.of(Methods.LIST, Methods.CHAT, watch)
            .map(method -> Reply.open(channel, method, CallOptions.DEFAULT).finish("request"))
            .toList();
    rig.advance(2000);

    assertThat(handler.calls).hasSize(3).noneMatch(Backend.Served::isCancelled);
    assertThat(streams).noneMatch(Reply::isClosed);
  }

  @Test
  void theMinimumSkipsHealthChecks() {
    var check = Methods.of("grpc.health.v1.Health/Check", MethodType.UNARY);
    DeadlineBudgets orders =
        rig.virtualBudgets("orders")
            .inbound(HopPolicy.defaults().withMinimum(ofSeconds(1)))
            .build();
    Server server = rig.virtualServer(orders::configure, Handlers.service(check, handler));
    handler.script = Backend.Served::succeed;

    Reply reply = Reply.open(rig.virtualChannel(server), check, rig.within(10)).finish("request");

    assertThat(reply.code()).isEqualTo(Code.OK);
  }

  @Test
  void anEarlyCancelIsACancelAndOneThatRacesItsDeadlineIsATimeout() {
    Channel orders = serve(HopPolicy.defaults());
    Reply early = Reply.get(orders, rig.within(1000));
    Reply racing = Reply.get(orders, rig.within(1000));

    rig.advance(50);
    early.call.cancel("left", null);
    rig.advance(949);
    racing.call.cancel("its own timer", null);
    rig.advance(1000);

    assertThat(rig.heard.ended)
        .extracting(end -> end.outcome().code())
        .containsExactly(Code.CANCELLED, Code.DEADLINE_EXCEEDED);
  }

  @Test
  void anInterceptorThatIsRegisteredTwiceActsOnce() {
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Server server =
        rig.virtualServer(
            b -> orders.configure(b).intercept(orders.serverInterceptor()), handler.service());

    Reply.get(rig.virtualChannel(server), rig.within(100));

    assertThat(rig.heard.started).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(longs = {50, 5000})
  void aValueThatAnOuterInterceptorAttachesForTheHandlerReachesIt(long callersMillis) {
    Context.Key<String> tenant = Context.key("tenant");
    ServerInterceptor outer =
        Handlers.aroundHalfClose(
            (call, halfClose) -> Context.current().withValue(tenant, "acme").run(halfClose));
    AtomicReference<Context> seen = new AtomicReference<>();
    handler.script = served -> seen.set(Context.current());
    DeadlineBudgets orders =
        rig.virtualBudgets("orders").inbound(HopPolicy.defaults().withCap(ofMillis(100))).build();
    Server server = rig.virtualServer(b -> orders.configure(b).intercept(outer), handler.service());

    Reply.get(rig.virtualChannel(server), rig.within(callersMillis));
    assertThat(tenant.get(seen.get())).isEqualTo("acme");
    assertThat(seen.get().getDeadline())
        .isEqualTo(rig.time.deadlineAfter(ofMillis(Math.min(100, callersMillis))));
    handler.call(1).succeed();

    assertThat(rig.time.pendingTimers()).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "1S, 1000, INHERITED",
    "250000u, 250, INHERITED",
    "99999999H, 60000, CAP",
    "soon, 30000, DEFAULT",
    "0n, 30000, DEFAULT",
    "010m, 10, INHERITED",
    "-1S, 30000, DEFAULT"
  })
  void theTimeoutHeaderHoldsWhereTheContextHasNoDeadline(String header, long millis, Limit limit) {
    DeadlineBudgets orders =
        rig.virtualBudgets("orders")
            .inbound(HopPolicy.defaults().withDefaultTimeout(ofSeconds(30)).withCap(ofSeconds(60)))
            .build();
    ServerInterceptor host =
        new ServerInterceptor() {
          @Override
          public <Q, A> ServerCall.Listener<Q> interceptCall(
              ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            return next.startCall(call, Backend.metadata(Backend.key("grpc-timeout"), header));
          }
        };
    Server server =
        rig.virtualServer(
            b -> b.intercept(orders.serverInterceptor()).intercept(host), handler.service());

    Reply reply = Reply.get(rig.virtualChannel(server), CallOptions.DEFAULT);
    rig.advance(millis);

    assertThat(handler.call(1).received).isEqualTo(millis);
    assertThat(reply.verdict().limit()).isEqualTo(limit);
    assertThat(handler.call(1).context.isCancelled()).isTrue();
  }

  @Test
  void aDeadlineThatAnOuterInterceptorDropsOnAConfiguredServerStaysDropped() {
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Server server =
        rig.virtualServer(b -> orders.configure(b).intercept(WITHOUT_DEADLINE), handler.service());

    Reply.get(rig.virtualChannel(server), rig.within(100));

    assertThat(handler.call(1).received).isEqualTo(30_000);
  }

  private List<LogRecord> captureWarnings() {
    List<LogRecord> logged = new CopyOnWriteArrayList<>();
    Handler capture =
        new Handler() {
          @Override
          public void publish(LogRecord entry) {
            String text = entry.getMessage() + entry.getThrown();
            if (text.contains("already closed") || text.contains("without a request")) {
              logged.add(entry);
            }
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        };
    Logger.getLogger("").addHandler(capture);
    rig.afterwards(() -> Logger.getLogger("").removeHandler(capture));
    return logged;
  }
}
