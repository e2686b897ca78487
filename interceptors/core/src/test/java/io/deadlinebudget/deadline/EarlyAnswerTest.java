package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class EarlyAnswerTest extends SilentHandler {
  @ParameterizedTest
  @CsvSource({"100, 95", "300, 285", "1000, 980", "60000, 59980"})
  void theVerdictGoesOutHalfAReserveOrTwentyMillisBeforeTheDeadline(long deadline, long answered) {
    serve(rig.virtualBudgets("orders"), () -> hang("query"));
    Reply reply = Reply.get(toOrders, rig.within(deadline));

    rig.advance(answered - 1);
    assertThat(reply.isClosed()).isFalse();
    rig.advance(1);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(reply.verdict().method()).isEqualTo("query");
    assertThat(latest().isCancelled()).isTrue();
    assertThat(rig.heard.ended(Hop.Kind.INBOUND).get(0).outcome().verdict())
        .contains(reply.verdict());
    assertThat(rig.time.pendingTimers()).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void aHandlerThatIsBlockedInItsCleanUpCostsTheCallerNoVerdict(Transport transport) {
    CountDownLatch rollingBack = new CountDownLatch(1);
    CountDownLatch rolledBack = new CountDownLatch(1);
    ServerServiceDefinition service =
        Handlers.answering(
            request -> {
              try (Budget.Scope query = Budget.current().cap("query", ofMillis(50))) {
                rig.advance(50);
                throw query.failure();
              } finally {
                rollingBack.countDown();
                Handlers.await(rolledBack);
              }
            });
    // The library's clock is virtual, so the caller's own timer cannot win the race.
    DeadlineBudgets orders = rig.virtualBudgets("orders").build();
    Channel channel =
        rig.channel(
            rig.server(
                transport,
                b ->
                    b.intercept(orders.serverInterceptor())
                        .intercept(InboundDeadlineTest.WITHOUT_DEADLINE),
                service));
    Reply reply = Reply.get(channel, CallOptions.DEFAULT.withDeadlineAfter(60, TimeUnit.SECONDS));
    Handlers.await(rollingBack);

    while (rig.heard.ended(Hop.Kind.INBOUND).isEmpty()) {
      rig.advance(10);
    }

    assertThat(reply.verdict().method()).isEqualTo("query");
    rolledBack.countDown();
  }

  @Test
  void aDownstreamsVerdictIsPreferredToThatOfTheScopeAroundIt() {
    Verdict deep = Verdict.of("store", "jdbc/query", Limit.CAP, ofMillis(150));
    Reply reply = call(() -> hang("card").run(() -> Reply.get(toStore, CallOptions.DEFAULT)));
    rig.advance(150);
    store.call(1).call.close(Status.DEADLINE_EXCEEDED, deep.asException().getTrailers());
    rig.advance(850);

    assertThat(reply.verdict()).isEqualTo(deep);
  }

  @Test
  void theInnermostScopeIsNamedAndNotWhatWasRefusedAfterIt() {
    Reply reply = call(() -> hang("outer").run(() -> hang("inner")));
    rig.advance(910);
    assertThatThrownBy(() -> latest().context.run(() -> hang("unlock")))
        .hasMessageContaining("unlock");
    rig.advance(90);

    assertThat(reply.verdict().method()).isEqualTo("inner");
  }

  @Test
  void aCallThatHangsAfterAFallbackIsNamedAndNotTheCacheBeforeIt() {
    Reply reply = call(() -> Budget.current().cap("cache", ofMillis(50)).leave());
    rig.advance(50);
    latest().context.run(() -> hang("card").run(() -> Reply.get(toStore, CallOptions.DEFAULT)));
    rig.advance(950);

    assertThat(reply.verdict().method()).isEqualTo("shop.Store/Get");
  }

  @Test
  void aCapThatFiresDuringTheCleanUpIsNotEarlyAndNamesWhatRanOut() {
    Reply reply =
        call(
            rig.virtualBudgets("orders").inbound(HopPolicy.defaults().withCap(ofMillis(500))),
            () -> hang("query"));
    rig.advance(499);
    assertThat(reply.isClosed()).isFalse();
    rig.advance(1);

    assertThat(reply.verdict().method()).isEqualTo("query");
  }

  @Test
  void aCapThatFiresLongAfterATimeoutNamesItself() {
    Reply reply =
        call(
            rig.virtualBudgets("orders").inbound(HopPolicy.defaults().withCap(ofMillis(500))),
            () -> Budget.current().cap("cache", ofMillis(50)).leave());
    rig.advance(500);

    assertThat(reply.verdict().method()).isEqualTo("shop.Store/Get");
  }

  @Test
  void workThatWasOnlyRefusedTakesNoTimeFromTheHandler() {
    Runnable refused =
        () ->
            assertThatThrownBy(() -> Budget.current().require("extras", ofMillis(950)))
                .hasMessageContaining("minimum");

    assertSucceedsAfter(999, call(refused));
  }

  @Test
  void anEdgeAnswersEarlyWithNoNames() {
    Reply reply = call(rig.virtualBudgets("orders").edge(true), () -> hang("query"));
    rig.advance(980);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(reply.status() + " " + reply.trailers()).doesNotContain("query");
  }

  @Test
  void aHandlerOfWhichNothingRanOutHasNoTimerAndAllOfItsTime() {
    Reply reply = call(() -> Budget.current().cap("query", ofMillis(50)).close());
    int timers = rig.time.pendingTimers();
    Reply.get(rig.virtualChannel(rig.virtualServer(store.service())), rig.within(5000));

    assertThat(rig.time.pendingTimers()).as("twice those of a stock call").isEqualTo(2 * timers);
    assertSucceedsAfter(999, reply);
  }

  @Test
  void aFallbackThatSpendsTheReserveHasAllOfIt() {
    Reply reply = call(() -> hang("query"));
    rig.advance(900);
    latest().context.run(() -> Budget.current().spendReserve("fallback").leave());

    assertSucceedsAfter(99, reply);
  }

  @Test
  void aHandlerThatWentOnToOtherWorkHasAllOfItsTime() {
    Reply reply = call(() -> Budget.current().cap("cache", ofMillis(50)).leave());
    rig.advance(50);
    latest().context.run(() -> Reply.get(toStore, CallOptions.DEFAULT));
    store.call(1).succeed();

    assertSucceedsAfter(949, reply);
  }

  @Test
  void aHandlerThatHasSentItsResultIsNotCut() {
    Reply reply = call(() -> {});
    latest().begin();
    latest().call.sendMessage("result");
    latest().context.run(() -> hang("audit"));
    rig.advance(999);
    latest().call.close(Status.OK, Backend.metadata(Backend.PUSHBACK));

    assertThat(reply.code()).isEqualTo(Code.OK);
  }

  @Test
  void aStreamThatGoesOnSendingIsNotCut() {
    serve(rig.virtualBudgets("orders"), () -> hang("enrich"));
    Reply reply = Reply.open(toOrders, Methods.LIST, rig.within(1000)).finish("request");
    rig.advance(950);
    latest().begin();
    latest().call.sendMessage("plain row");
    rig.advance(49);

    assertThat(reply.isClosed()).isFalse();
  }

  @Test
  void aShedDownstreamCallIsNoTimeout() {
    Verdict shed = Verdict.of("store", "shop.Store/Get", Limit.OVERLOAD, ofMillis(900));
    store.script =
        served -> served.call.close(Status.UNAVAILABLE, shed.asException().getTrailers());

    assertSucceedsAfter(999, call(() -> Reply.get(toStore, CallOptions.DEFAULT)));
  }

  @Test
  void nothingIsAnsweredEarlyWhenObservingOrWithNoReserve() {
    assertSucceedsAfter(
        999, call(rig.virtualBudgets("orders").mode(Mode.OBSERVE), () -> hang("query")));
    assertSucceedsAfter(
        999,
        call(
            rig.virtualBudgets("orders").reserve(Reserve.none()),
            () -> Budget.current().cap("cache", ofMillis(50)).leave()));
  }
}
