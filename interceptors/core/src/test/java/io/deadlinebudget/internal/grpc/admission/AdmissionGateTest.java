package io.deadlinebudget.internal.grpc.admission;

import static io.deadlinebudget.internal.grpc.admission.GatedServer.await;
import static io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING;
import static io.grpc.MethodDescriptor.MethodType.UNARY;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.internal.grpc.admission.GatedServer.Wiring;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.grpc.Context;
import io.grpc.ServerCallHandler;
import io.grpc.Status.Code;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AdmissionGateTest {
  private record Started(String request, StreamObserver<String> reply, Context context) {
    void answer() {
      reply.onNext(request);
      reply.onCompleted();
    }
  }

  private final BlockingQueue<Started> started = new LinkedBlockingQueue<>();
  private final CompletableFuture<Void> unblock = new CompletableFuture<>();
  private GatedServer server;

  @AfterEach
  void stop() {
    unblock.complete(null);
    if (server != null) {
      server.close();
    }
  }

  /** Does as the request says. Any other request is left for the test to answer. */
  private void handle(String request, StreamObserver<String> reply) {
    Started call = new Started(request, reply, Context.current());
    started.add(call);
    switch (request) {
      case "answer" -> call.answer();
      case "throw" -> throw new IllegalStateException("thrown by the test's handler");
      case "block" -> unblock.join();
      case "answer, then block" -> {
        call.answer();
        unblock.join();
      }
      default -> {}
    }
  }

  @Test
  void anAdaptiveLimitHoldsNothingBackAtFirst() {
    DeadlineBudgets.Builder orders =
        DeadlineBudgets.builder("orders")
            .admission(Admission.adaptive())
            .admission("shop.Reports", Admission.concurrency(8))
            .admission("shop.Orders/Poll", Admission.none())
            .inbound("shop.Orders/Export", HopPolicy.defaults().withPriority(Priority.BACKGROUND));
    serve(Wiring.DIRECT, orders);

    for (int i = 0; i < 1500; i++) {
      server.send("open");
    }

    server.awaitLevels(1500, 0);
    assertThat(started).hasSize(1500);
  }

  @ParameterizedTest
  @EnumSource
  void waitersRunInOrderAndAreNotParsedBeforeTheirTurn(Wiring wiring) throws Exception {
    serve(wiring, one());
    Started first = occupy("first");
    Reply second = queue("second", 1);
    Reply third = queue("answer", 2);
    assertThat(server.parsed).hasValue(1);
    assertThat(server.level(Gauge.Kind.ADMISSION_LIMIT)).isOne();

    first.answer();
    next("second").answer();
    assertThat(List.of(second.code(), third.code())).containsOnly(Code.OK);
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aShedCallGetsTheVerdictAndTheChosenCodeAndIsNeverParsed(Wiring wiring) throws Exception {
    Admission admission =
        Admission.concurrency(1).withQueueBound(0).withShedCode(Code.RESOURCE_EXHAUSTED);
    serve(wiring, DeadlineBudgets.builder("shop").admission(admission));
    Started first = occupy("first");
    Reply shed = server.send("answer");
    assertThat(shed.code()).isEqualTo(Code.RESOURCE_EXHAUSTED);
    assertThat(shed.verdict().limit()).isEqualTo(Limit.OVERLOAD);
    assertThat(server.parsed).hasValue(1);
    first.answer();
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aQueueThatKeepsGrowingKeepsItsWaitersWhileTheyHaveTime(Wiring wiring) throws Exception {
    serve(wiring, one());
    Started first = occupy("first");
    for (int i = 1; i <= 30; i++) {
      queue("call " + i, i);
      server.time.advance(ofMillis(25));
    }

    first.answer();

    next("call 1");
    server.awaitLevels(1, 29);
  }

  @ParameterizedTest
  @EnumSource
  void aWaiterThatIsCancelledOrExpiresLeavesAtOnce(Wiring wiring) throws Exception {
    serve(wiring, one().inbound(HopPolicy.defaults().withCap(ofMillis(100))));
    Started first = occupy("first");
    queue("cancelled", 1).call.cancel("no longer needed", null);
    server.awaitLevels(1, 0);

    Reply expired = queue("expired", 1);
    server.time.advance(ofMillis(100));
    assertThat(expired.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    await("an empty queue", () -> server.level(Gauge.Kind.ADMISSION_QUEUE) == 0);
    first.answer();
    server.awaitIdle();
    assertThat(started).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "NETTY"})
  void aBlockedHandlerKeepsItsPermitAfterItsCallIsCancelled(Wiring wiring) throws Exception {
    serve(wiring, one());
    Reply blocked = server.send("block");
    Context context = next("block").context;
    Reply waiter = queue("answer", 1);
    blocked.call.cancel("gave up", null);
    await("the cancellation", context::isCancelled);
    server.time.advance(ofSeconds(5));
    server.awaitLevels(1, 1);

    unblock.complete(null);
    assertThat(waiter.code()).isEqualTo(Code.OK);
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "NETTY"})
  void aHandlerThatWorksOnAfterAnsweringKeepsItsPermit(Wiring wiring) throws Exception {
    serve(wiring, one());
    assertThat(server.send("answer, then block").code()).isEqualTo(Code.OK);
    Reply waiter = queue("answer", 1);
    unblock.complete(null);
    assertThat(waiter.code()).isEqualTo(Code.OK);
    server.awaitIdle();
  }

  @Test
  void anAsyncHandlerThatNeverClosesKeepsItsPermitForTheGraceOnly() throws Exception {
    serve(Wiring.DIRECT, one());
    Reply abandoned = server.send("silent");
    Started silent = next("silent");
    Reply waiter = queue("answer", 1);
    abandoned.call.cancel("gave up", null);
    server.time.advance(ofMillis(24));
    server.awaitLevels(1, 1);

    server.time.advance(ofMillis(1));
    assertThat(waiter.code()).isEqualTo(Code.OK);
    silent.reply.onCompleted();
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aHandlerThatThrowsGivesItsPermitBack(Wiring wiring) throws Exception {
    serve(wiring, one());
    assertThat(server.send("throw").code()).isEqualTo(Code.UNKNOWN);
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aStartCallThatThrowsGivesItsPermitBack(Wiring wiring) throws Exception {
    ServerCallHandler<String, String> broken =
        (call, headers) -> {
          throw new IllegalStateException("thrown by the test's interceptor");
        };
    server = new GatedServer(wiring, one(), "shop.Orders/Get", UNARY, broken);
    assertThat(server.send("answer").code()).isEqualTo(Code.UNKNOWN);
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aCallBelowItsMinimumWhenItsTurnComesGivesItsPermitBack(Wiring wiring) throws Exception {
    HopPolicy policy = HopPolicy.defaults().withCap(ofMillis(100)).withMinimum(ofMillis(50));
    serve(wiring, one().inbound(policy));
    Started first = occupy("first");
    Reply late = queue("answer", 1);
    server.time.advance(ofMillis(60));
    first.answer();
    assertThat(late.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    server.awaitIdle();
    assertThat(started).isEmpty();
  }

  @Test
  void aCallWithLessTimeThanItsMethodTakesIsRefusedOnlyWhileOthersAreShed() throws Exception {
    serve(
        Wiring.DIRECT,
        DeadlineBudgets.builder("shop")
            .admission(Admission.concurrency(1).withQueueBound(1))
            .inbound(HopPolicy.defaults().withCap(ofMillis(100))));
    for (int i = 0; i < 16; i++) {
      server.send("slow");
      server.time.advance(ofMillis(110));
      next("slow").answer();
    }
    occupy("runs, since nobody waits");

    List<Reply> flood = Stream.generate(() -> server.send("answer")).limit(20).toList();

    Verdict verdict = flood.get(19).verdict();
    assertThat(verdict.limit()).isEqualTo(Limit.MINIMUM);
    assertThat(verdict.needed()).contains(ofMillis(110));
  }

  @ParameterizedTest
  @EnumSource
  void aSlowClientLosesItsPermitAndRunsLaterInItsOwnContext(Wiring wiring) throws Exception {
    serve(wiring, one());
    Reply slow = server.open();
    slow.call.sendMessage("slow");
    Started overtaker = overtake();
    slow.call.halfClose();
    server.awaitLevels(1, 1);

    overtaker.answer();
    Started resumed = next("slow");
    assertThat(resumed.context.getDeadline()).isNotNull();
    resumed.answer();
    assertThat(slow.code()).isEqualTo(Code.OK);
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aSlowClientTakesAFreePermitWhenItsRequestComes(Wiring wiring) throws Exception {
    serve(wiring, one());
    Reply slow = server.open();
    overtake().answer();
    server.awaitLevels(0, 0);
    assertThat(slow.finish("answer").code()).isEqualTo(Code.OK);
    server.awaitIdle();
  }

  @ParameterizedTest
  @EnumSource
  void aResumedHandlerThatThrowsEndsItsCall(Wiring wiring) throws Exception {
    serve(wiring, one());
    Reply slow = server.open();
    Started overtaker = overtake();
    slow.finish("throw");
    server.awaitLevels(1, 1);
    overtaker.answer();
    assertThat(slow.code()).isEqualTo(Code.UNKNOWN);
    server.awaitIdle();
  }

  @Test
  void aLongQueueDrainsWithoutRecursionOnADirectExecutor() throws Exception {
    serve(Wiring.DIRECT, one());
    Started first = occupy("first");
    List<Reply> calls = Stream.generate(() -> server.send("answer")).limit(4000).toList();
    first.answer();
    assertThat(calls).extracting(Reply::code).containsOnly(Code.OK);
    server.awaitIdle();
  }

  @Test
  void streamsAndHealthChecksTakeNoPermit() throws Exception {
    ServerCallHandler<String, String> stream = ServerCalls.asyncServerStreamingCall(this::handle);
    ServerCallHandler<String, String> unary = ServerCalls.asyncUnaryCall(this::handle);
    try (GatedServer watch =
            new GatedServer(Wiring.DIRECT, one(), "a.B/Watch", SERVER_STREAMING, stream);
        GatedServer health =
            new GatedServer(Wiring.DIRECT, one(), "grpc.health.v1.Health/Check", UNARY, unary)) {
      for (GatedServer each : List.of(watch, health, watch, health)) {
        each.send("open");
        each.awaitLevels(0, 0);
      }
      assertThat(started).hasSize(4);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "NETTY"})
  void racingCancellationsAndLeasesNeverBreakTheLimitOrLeak(Wiring wiring) throws Exception {
    AtomicInteger running = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    ServerCallHandler<String, String> counting =
        ServerCalls.asyncUnaryCall(
            (request, reply) -> {
              most.accumulateAndGet(running.incrementAndGet(), Math::max);
              reply.onNext(request);
              reply.onCompleted();
              running.decrementAndGet();
            });
    DeadlineBudgets.Builder settings =
        DeadlineBudgets.builder("shop").admission(Admission.concurrency(2));
    server = new GatedServer(wiring, settings, "shop.Orders/Get", UNARY, counting);
    Random random = new Random(1);
    for (int round = 0; round < 20; round++) {
      List<Reply> calls = Stream.generate(server::open).limit(50).toList();
      for (Reply call : calls) {
        server.time.advance(ofMillis(random.nextInt(10)));
        call.finish("work");
        if (random.nextInt(3) == 0) {
          call.call.cancel("gave up", null);
        }
      }
      assertThat(calls)
          .extracting(Reply::code)
          .isSubsetOf(Code.OK, Code.CANCELLED, Code.DEADLINE_EXCEEDED);
    }
    server.awaitIdle();
    assertThat(most.get()).isBetween(1, 2);
  }

  private static DeadlineBudgets.Builder one() {
    return DeadlineBudgets.builder("shop").admission(Admission.concurrency(1));
  }

  private void serve(Wiring wiring, DeadlineBudgets.Builder settings) {
    ServerCallHandler<String, String> handler = ServerCalls.asyncUnaryCall(this::handle);
    server = new GatedServer(wiring, settings, "shop.Orders/Get", UNARY, handler);
  }

  private Started occupy(String request) throws InterruptedException {
    server.send(request);
    return next(request);
  }

  private Reply queue(String request, int place) {
    Reply call = server.send(request);
    server.awaitLevels(1, place);
    return call;
  }

  /** Queues a call behind a slow client, and lets that one's lease run out. */
  private Started overtake() throws InterruptedException {
    server.awaitLevels(1, 0);
    queue("overtaker", 1);
    server.time.advance(ofMillis(25));
    return next("overtaker");
  }

  private Started next(String request) throws InterruptedException {
    Started call = started.poll(20, SECONDS);
    assertThat(call).extracting(Started::request).isEqualTo(request);
    return call;
  }
}
