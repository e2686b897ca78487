package com.example.released;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.Node;
import io.deadlinebudget.testing.waterfall.Row;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Deadlines, retries and admission along a chain, through the testing kit. */
class CallsTest {
  @RegisterExtension final Chain chain = new Chain();

  private String call(Channel channel, String method) {
    return Shop.callWithin(chain, 1000, channel, method);
  }

  @Test
  void byDefaultACallGetsThirtySecondsAndItsServiceKeepsOne() {
    Node store = chain.service("store").serve(Shop.store());
    Node orders = chain.service("orders");
    orders.serve(Shop.orders(orders.channelTo(store)));

    assertThat(Shop.call(orders.channel(), Shop.ORDER)).isEqualTo("row");

    Row served = chain.waterfall().inbound("orders");
    assertThat(served.granted()).contains(ofSeconds(30));
    assertThat(served.hop().limit()).contains(Limit.DEFAULT);
    assertThat(served.reserve()).isEqualTo(ofSeconds(1));
    assertThat(chain.waterfall().inbound("store").received()).contains(ofSeconds(29));
  }

  @Test
  void theCapOfAMethodComesBeforeThatOfItsServiceAndNamesItselfInTheVerdict() {
    Node store = chain.stockService("store").serve(Shop.store()).inject(Fault.hang());
    Node orders =
        chain.service(
            "orders",
            settings ->
                settings
                    .outbound(Shop.cap(10))
                    .outbound("shop.Store", Shop.cap(20))
                    .outbound(Shop.QUERY, Shop.cap(50)));
    orders.serve(Shop.orders(orders.channelTo(store)));

    Verdict verdict =
        Verdict.from(Shop.failure(() -> call(orders.channel(), Shop.ORDER))).orElseThrow();

    assertThat(verdict.service()).isEqualTo("orders");
    assertThat(verdict.method()).isEqualTo(Shop.QUERY);
    assertThat(verdict.limit()).isEqualTo(Limit.CAP);
    assertThat(verdict.budget()).isEqualTo(ofMillis(50));
    assertThat(chain.elapsed()).isEqualTo(ofMillis(50));
    assertThat(chain.waterfall().render()).contains("orders GetOrder", "Store/Query");
  }

  @Test
  void aServiceThatOnlyObservesCutsNothingUntilItIsSwitched() {
    Node store =
        chain.service("store", settings -> settings.inbound(Shop.cap(50)).mode(Mode.OBSERVE));
    store.serve(Shop.store()).inject(Shop.QUERY, Fault.delay(ofMillis(80)));

    assertThat(call(store.channel(), Shop.QUERY)).isEqualTo("row");
    store.budgets().setMode(Shop.QUERY, Mode.ENFORCE);
    assertThat(Shop.failure(() -> call(store.channel(), Shop.QUERY)).getStatus().getCode())
        .isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    store.budgets().clearMode(Shop.QUERY);
    assertThat(call(store.channel(), Shop.QUERY)).isEqualTo("row");
  }

  @Test
  void failuresAreRetriedWithBackoffAndEachAttemptIsReported() {
    Node store = chain.service("store").serve(Shop.store());
    store.inject(Fault.fail(Status.UNAVAILABLE).times(2));

    assertThat(call(chain.service("orders").channelTo(store, Shop.THREE_ATTEMPTS), Shop.QUERY))
        .isEqualTo("row");

    Row query = chain.waterfall().outbound("orders");
    assertThat(query.outcome().orElseThrow().attempts()).isEqualTo(3);
    assertThat(query.attempts())
        .extracting(Attempt::code)
        .containsExactly(Status.Code.UNAVAILABLE, Status.Code.UNAVAILABLE, Status.Code.OK);
    assertThat(query.decisions())
        .extracting(RetryDecision::delay)
        .containsExactly(ofMillis(20), ofMillis(40));
  }

  @Test
  void aRetryBudgetWithItsOwnNumbersPaysForJustSoManyRetries() {
    Node store = chain.service("store").serve(Shop.store()).inject(Fault.fail(Status.UNAVAILABLE));
    RetryBudget oneRetry =
        RetryBudget.defaults()
            .withInitialTokens(2)
            .withCapacity(2)
            .withRetryCost(2)
            .withTokensPerSecond(0);
    Channel channel =
        chain
            .service("orders")
            .channelTo(
                store, RetrySettings.of(Shop.THREE_ATTEMPTS).withBudget(oneRetry), builder -> {});

    Shop.failure(() -> call(channel, Shop.QUERY));

    assertThat(chain.waterfall().outbound("orders").decisions())
        .extracting(RetryDecision::reason)
        .containsExactly(RetryDecision.Reason.ALLOWED, RetryDecision.Reason.RETRY_BUDGET);
  }

  @Test
  void aHedgeFromALiveConfigAnswersForAnAttemptThatHangs() {
    ServiceConfig hedging =
        ServiceConfig.parse(
            """
            {"methodConfig": [{"name": [{}],
              "hedgingPolicy": {"maxAttempts": 2, "hedgingDelay": "0.06s"}}]}
            """);
    Node store = chain.service("store").serve(Shop.store()).inject(Fault.hang().times(1));
    Channel channel =
        chain.service("orders").channelTo(store, RetrySettings.live(() -> hedging), builder -> {});

    assertThat(call(channel, Shop.QUERY)).isEqualTo("row");
    assertThat(chain.elapsed()).isEqualTo(ofMillis(60));
  }

  @Test
  void aCallThatFindsNoPermitAndNoQueueIsShed() {
    Admission one =
        Admission.concurrency(1).withQueueBound(0).withShedCode(Status.Code.RESOURCE_EXHAUSTED);
    Node store = chain.service("store", settings -> settings.admission(one)).serve(Shop.store());
    store.inject(Fault.delay(ofMillis(100)));
    chain.executor().execute(() -> call(store.channel(), Shop.QUERY));
    chain.sleep(ofMillis(10));

    StatusRuntimeException shed = Shop.failure(() -> call(store.channel(), Shop.QUERY));

    assertThat(shed.getStatus().getCode()).isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
    assertThat(Verdict.from(shed).map(Verdict::limit)).contains(Limit.OVERLOAD);
    chain.sleep(ofMillis(100));
  }
}
