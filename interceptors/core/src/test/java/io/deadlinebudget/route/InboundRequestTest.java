package io.deadlinebudget.route;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.spi.InboundRequest;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class InboundRequestTest {
  private static final String CARD = "GET /card";
  private static final String CAPPED = "{'entries': {'*': {'cap': '300ms'}}}";
  private static final String ONE_AT_A_TIME = "{'admission': {'*': {'concurrency': 1}}}";

  @RegisterExtension final Rig rig = new Rig();

  private final List<StreamObserver<String>> heldCalls = new ArrayList<>();
  private DeadlineBudgets budgets;

  private void policy(String json) {
    budgets =
        rig.virtualBudgets("edge").policy(BudgetPolicy.parse(json.replace('\'', '"'))).build();
  }

  private InboundRequest receive() {
    return receive(null, Map.of());
  }

  private InboundRequest receive(Duration timeout, Map<String, String> headers) {
    return budgets.receive(CARD, false, timeout, headers::get, "peer");
  }

  private static CompletableFuture<Boolean> admitted(InboundRequest request) {
    return request.admitted().toCompletableFuture();
  }

  private Hop lastHop() {
    return rig.heard.started.get(rig.heard.started.size() - 1);
  }

  private Outcome lastOutcome() {
    return rig.heard.ended.get(rig.heard.ended.size() - 1).outcome();
  }

  /** Starts a call that this same service holds open. */
  private Future<String> call() {
    Server server =
        rig.virtualServer(budgets::configure, Handlers.get((text, reply) -> heldCalls.add(reply)));
    Channel channel = rig.virtualChannel(server, budgets::configure);
    return ClientCalls.futureUnaryCall(channel.newCall(Methods.GET, CallOptions.DEFAULT), "");
  }

  private static Throwable timeoutOfAScope(InboundRequest request) {
    return catchThrowable(
        () -> request.context().run(() -> Budget.current().require("query", ofSeconds(5))));
  }

  @Test
  void aRouteThatNobodyLimitsHasNoDeadline() {
    policy("{}");
    InboundRequest request = receive();
    assertThat(admitted(request)).isCompletedWithValue(true);
    assertThat(request.context().getDeadline()).isNull();
    assertThat(rig.time.pendingTimers()).isZero();
  }

  @Test
  void thePolicyBoundsTheCallersTimeout() {
    policy(CAPPED);
    receive(ofMillis(100), Map.of());
    assertThat(lastHop().budget()).contains(ofMillis(100));
    assertThat(lastHop().reserve()).isEqualTo(ofMillis(10));

    InboundRequest request = receive(Duration.ofHours(99_999_999), Map.of());
    assertThat(lastHop().limit()).contains(Limit.CAP);
    rig.advance(299);
    assertThat(request.context().isCancelled()).isFalse();
    rig.advance(1);
    assertThat(request.context().isCancelled()).isTrue();
    assertThat(request.explain(null).problem()).contains("504", "method=GET /card limit=cap");
  }

  @Test
  void anOutsideCallerCanOnlyShortenTheDefaultTimeout() {
    policy("{'edge': true, 'entries': {'*': {'defaultTimeout': '2s'}}}");
    receive(ofSeconds(1), Map.of());
    assertThat(lastHop().budget()).contains(ofSeconds(1));
    receive(ofSeconds(3), Map.of());
    assertThat(lastHop().budget()).contains(ofSeconds(2));

    policy("{'edge': true, 'entries': {'*': {'cap': '60s'}}}");
    receive(ofSeconds(45), Map.of());
    assertThat(lastHop().budget()).contains(ofSeconds(45));
  }

  @Test
  void theCapForAllRoutesDoesNotCutAJobThatHasItsOwnTimeout() {
    policy("{'entries': {'*': {'cap': '300ms'}, 'report': {'cap': '10s'}}}");
    budgets.open("backup", ofSeconds(60)).close();
    assertThat(lastHop().budget()).contains(ofSeconds(60));
    budgets.open("report", ofSeconds(60)).close();
    assertThat(lastHop().budget()).contains(ofSeconds(10));
  }

  @Test
  void onlyAPolicyThatNamesAStreamLimitsIt() {
    policy("{'entries': {'*': {'cap': '300ms'}, 'GET /feed': {'cap': '60s'}}}");
    budgets.receive(CARD, true, null, name -> null, "peer");
    assertThat(lastHop().budget()).isEmpty();
    budgets.receive("GET /feed", true, null, name -> null, "peer");
    assertThat(lastHop().budget()).contains(ofSeconds(60));
  }

  @Test
  void aRequestBelowItsMinimumIsNotStartedAndMayBeRetried() {
    policy("{'entries': {'GET /card': {'minimum': '50ms'}}}");
    InboundRequest request = receive(ofMillis(20), Map.of());
    assertThat(admitted(request)).isCompletedWithValue(false);
    assertThat(request.explain(null).headers()).containsOnlyKeys("deadline-budget-verdict");
    request.end(Code.DEADLINE_EXCEEDED);
    assertThat(lastOutcome().verdict().map(Verdict::limit)).contains(Limit.MINIMUM);
  }

  @Test
  void anObservedRouteCutsNothingAndReportsWhatItWouldHave() {
    policy("{'mode': 'observe', 'entries': {'*': {'cap': '300ms'}}}");
    for (Duration timeout : List.of(ofMillis(100), ofSeconds(1))) {
      InboundRequest request = receive(timeout, Map.of());
      rig.advance(2000);
      assertThat(request.context().getDeadline()).isNull();
      assertThat(request.context().isCancelled()).isFalse();
      request.end(Code.OK);
      assertThat(lastOutcome().code()).isEqualTo(Code.OK);
      assertThat(lastOutcome().verdict()).isPresent();
    }
    InboundRequest.Failure failure = receive().explain(Status.DEADLINE_EXCEEDED.asException());
    assertThat(failure.code()).isEqualTo(Code.UNKNOWN);
    assertThat(failure.headers()).isEmpty();
  }

  @Test
  void theCallersPriorityWinsExceptAtAnEdge() {
    Map<String, String> headers = Map.of("deadline-budget-priority", "critical;5");
    policy("{'entries': {'GET /card': {'priority': 'low'}}}");
    receive(null, headers).context().run(() -> assertThat(call()).isNotDone());
    assertThat(lastHop().kind()).isEqualTo(Hop.Kind.INBOUND);
    assertThat(lastHop().priority()).isEqualTo(Priority.CRITICAL);

    policy("{'edge': true, 'entries': {'GET /card': {'priority': 'low'}}}");
    receive(null, headers);
    assertThat(lastHop().priority()).isEqualTo(Priority.LOW);
  }

  @Test
  void aCallThatNobodyWaitsForOutlivesANormalEnd() throws Exception {
    policy(CAPPED);
    InboundRequest request = receive();
    Future<String> audit = request.context().call(this::call);
    request.end(Code.OK);
    Handlers.reply(heldCalls.get(0), "written");
    assertThat(audit.get()).isEqualTo("written");
  }

  @Test
  void aNormalEndLeavesNoTimerAndACallerThatLeavesCancelsTheWork() {
    policy(CAPPED);
    receive().end(Code.OK);
    assertThat(rig.time.pendingTimers()).isZero();

    InboundRequest left = receive();
    left.end(Code.CANCELLED);
    left.end(Code.OK);
    assertThat(left.context().isCancelled()).isTrue();
    assertThat(rig.heard.ended).hasSize(2);
  }

  @Test
  void workThatIsHandedOffLosesTheDeadlineAtANormalEnd() throws Exception {
    policy(CAPPED);
    InboundRequest request = receive();
    Context handedOff = request.context().call(() -> Budget.current().handOff());
    assertThat(handedOff.call(() -> Budget.current().remaining())).contains(ofMillis(300));
    request.end(Code.OK);
    rig.advance(1000);
    assertThat(handedOff.isCancelled()).isFalse();
    assertThat(handedOff.call(() -> Budget.current().remaining())).isEmpty();
  }

  @Test
  void routesAndMethodsShareALimit() {
    policy(ONE_AT_A_TIME);
    Future<String> call = call();
    InboundRequest request = receive();
    rig.advance(40);
    assertThat(admitted(request)).isNotDone();
    Handlers.reply(heldCalls.get(0), "");
    assertThat(call).isDone();
    assertThat(admitted(request)).isCompletedWithValue(true);
    request.end(Code.OK);
    assertThat(lastOutcome().queued()).isEqualTo(ofMillis(40));
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
  }

  @Test
  void aRouteWithALimitOfItsOwnShedsTheLowestPriorityFirst() {
    policy("{'admission': {'GET /card': {'concurrency': 1, 'queueBound': 1}}}");
    receive();
    InboundRequest low = receive(null, Map.of("deadline-budget-priority", "low"));
    InboundRequest normal = receive();
    assertThat(admitted(low)).isCompletedWithValue(false);
    assertThat(low.explain(null).httpStatus()).isEqualTo(503);
    assertThat(admitted(normal)).isNotDone();
    assertThat(admitted(budgets.receive("GET /", false, null, name -> null, "peer")))
        .isCompletedWithValue(true);
    assertThat(budgets.warnings()).isEmpty();
  }

  @Test
  void everyWaitEndsAndLeavesTheQueue() {
    policy(ONE_AT_A_TIME);
    InboundRequest running = receive();
    InboundRequest timed = receive(ofMillis(100), Map.of());
    InboundRequest endless = receive();
    rig.advance(100);
    assertThat(admitted(timed)).isCompletedWithValue(false);
    assertThat(timed.explain(null).problem()).contains("504", "not started");
    timed.end(Code.DEADLINE_EXCEEDED);
    rig.advance(30_000);
    assertThat(admitted(endless)).isCompletedWithValue(false);
    assertThat(endless.explain(null).httpStatus()).isEqualTo(503);
    endless.end(Code.UNAVAILABLE);
    receive().end(Code.CANCELLED);
    running.end(Code.OK);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_QUEUE)).isZero();
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
  }

  @Test
  void threadsBeyondHalfAPoolWaitOutABurstButNotAStandingQueue() throws Exception {
    policy(ONE_AT_A_TIME);
    InboundRequest running = receive();
    List<Future<Boolean>> half = block(100);
    Future<Boolean> inTheBurst = block(1).get(0);
    rig.advance(1999);
    assertThat(inTheBurst).isNotDone();
    rig.advance(1);
    assertThat(inTheBurst.get()).isFalse();

    Future<Boolean> inTheStandingQueue = block(1).get(0);
    rig.advance(50);
    assertThat(inTheStandingQueue.get()).isFalse();
    assertThat(half).noneMatch(Future::isDone);
    running.end(Code.OK);
    for (Future<Boolean> waited : half) {
      assertThat(waited.get()).isTrue();
    }
  }

  @Test
  void aQueueBoundSaysHowManyThreadsMayWait() throws Exception {
    policy("{'admission': {'*': {'concurrency': 1, 'queueBound': 150}}}");
    InboundRequest running = receive();
    List<Future<Boolean>> all = block(101);
    rig.advance(5000);
    running.end(Code.OK);
    for (Future<Boolean> waited : all) {
      assertThat(waited.get()).isTrue();
    }
  }

  /** Has that many threads wait for admission. Each ends its request as soon as it knows. */
  private List<Future<Boolean>> block(int threads) {
    List<Future<Boolean>> results = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      InboundRequest request = receive();
      FutureTask<Boolean> result =
          new FutureTask<>(
              () -> {
                boolean runs = request.awaitAdmission();
                request.end(runs ? Code.OK : Code.UNAVAILABLE);
                return runs;
              });
      Thread thread = new Thread(result);
      thread.setDaemon(true);
      thread.start();
      while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
        LockSupport.parkNanos(100_000);
      }
      results.add(result);
    }
    return results;
  }

  @Test
  void aHandlerThatRunsOnAfterTheEndKeepsItsPermit() {
    policy(ONE_AT_A_TIME);
    InboundRequest blocked = receive();
    Runnable detach = blocked.attach();
    blocked.end(Code.DEADLINE_EXCEEDED);
    assertThat(lastOutcome().code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    InboundRequest next = receive();
    assertThat(admitted(next)).isNotDone();
    detach.run();
    assertThat(admitted(next)).isCompletedWithValue(true);
  }

  @Test
  void aResponseThatHasStartedHoldsItsPermitOnlyIfStreamsCountOrTheLimitIsItsOwn() {
    policy(ONE_AT_A_TIME);
    receive().responseStarted(Code.OK);
    assertThat(admitted(receive())).isCompletedWithValue(true);

    for (String limit :
        List.of("'*': {'concurrency': 1, 'streams': true}", "'GET /card': {'concurrency': 1}")) {
      policy("{'admission': {" + limit + "}}");
      receive().responseStarted(Code.OK);
      assertThat(admitted(receive())).isNotDone();
    }
  }

  @Test
  void aRetryAboveAndTheCallersNameAreReadButAnEdgeKnowsCallersByTheirAddress() {
    Map<String, String> headers =
        Map.of("deadline-budget-retried", "1", "deadline-budget-caller", "orders");
    policy("{}");
    Request inside = ActiveHop.of(receive(null, headers).context()).request();
    assertThat(inside.retried()).isTrue();
    assertThat(inside.caller()).isEqualTo("orders");
    policy("{'edge': true}");
    assertThat(ActiveHop.of(receive(null, headers).context()).request().caller()).isEqualTo("peer");
  }

  @Test
  void aTimeoutIsFoundAsACauseAsSuppressedOrQuoted() {
    policy(CAPPED);
    InboundRequest request = receive();
    Throwable timeout = timeoutOfAScope(request);
    Exception suppressing = new Exception();
    suppressing.addSuppressed(timeout);
    for (Throwable thrown :
        List.of(new Error(new Exception(timeout)), suppressing, new Exception("" + timeout))) {
      InboundRequest.Failure failure = request.explain(thrown);
      assertThat(failure.problem()).contains("504", "method=query");
      assertThat(failure.headers()).containsEntry("grpc-retry-pushback-ms", "-1");
    }
  }

  @Test
  void anUnrelatedExceptionIsTheHandlersOwnWhileThereIsTime() {
    policy(CAPPED);
    InboundRequest recovered = receive();
    assertThat(timeoutOfAScope(recovered)).isNotNull();
    assertThat(recovered.explain(null).code()).isEqualTo(Code.UNKNOWN);
    Exception cyclic = new Exception();
    cyclic.initCause(new SocketTimeoutException().initCause(cyclic));
    assertThat(recovered.explain(cyclic).code()).isEqualTo(Code.UNKNOWN);

    InboundRequest late = receive();
    rig.advance(270);
    assertThat(late.explain(new IllegalStateException()).code()).isEqualTo(Code.UNKNOWN);
    assertThat(late.explain(cyclic).code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(recovered.explain(new IllegalStateException()).problem()).contains("method=query");
  }

  @Test
  void aRetryStopFromBelowIsPassedUp() throws Exception {
    policy("{}");
    InboundRequest request = receive();
    Future<String> call = request.context().call(this::call);
    Metadata stop = new Metadata();
    stop.put(Metadata.Key.of("grpc-retry-pushback-ms", Metadata.ASCII_STRING_MARSHALLER), "-1");
    heldCalls.get(0).onError(Status.UNAVAILABLE.asException(stop));
    InboundRequest.Failure failure = request.explain(catchThrowable(call::get));
    assertThat(failure.code()).isEqualTo(Code.UNKNOWN);
    assertThat(failure.headers()).isEqualTo(Map.of("grpc-retry-pushback-ms", "-1"));
  }

  @Test
  void anEdgeTellsItsListenersTheVerdictAndNotItsCaller() {
    policy("{'edge': true, 'entries': {'*': {'cap': '300ms'}}}");
    InboundRequest request = receive();
    InboundRequest.Failure failure = request.explain(timeoutOfAScope(request));
    assertThat(failure.problem()).isEqualTo("{\"status\":504,\"title\":\"Gateway Timeout\"}");
    assertThat(failure.headers()).doesNotContainKey("deadline-budget-verdict");
    request.end(failure.code());
    assertThat(lastOutcome().verdict().map(Verdict::method)).contains("query");
  }
}
