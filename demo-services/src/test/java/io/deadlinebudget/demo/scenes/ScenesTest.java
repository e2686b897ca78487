package io.deadlinebudget.demo.scenes;

import static io.deadlinebudget.demo.scenes.VirtualShop.CACHE;
import static io.deadlinebudget.demo.scenes.VirtualShop.PAYMENT;
import static io.deadlinebudget.demo.scenes.VirtualShop.QUERY;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.demo.shop.Order;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.waterfall.Row;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ScenesTest {
  @RegisterExtension final Chain chain = new Chain();
  private VirtualShop shop;

  @BeforeEach
  void open() throws Exception {
    shop = new VirtualShop(chain, Stack.LIBRARY);
  }

  @AfterEach
  void close() throws Exception {
    chain.sleep(Duration.ZERO); // Lets a cancellation reach the calls that still hang.
    shop.close();
  }

  @Test
  void eachHopOfAHealthyCallKeepsATenthOfWhatItReceives() {
    Reply reply = shop.play(Scene.HEALTHY);

    assertThat(reply.detail()).isEqualTo("2 x teapot from the cache, paid");
    assertThat(chain.waterfall().inbound("gateway").reserve()).isEqualTo(ofMillis(30));
    assertThat(chain.waterfall().inbound("orders").received()).contains(ofMillis(270));
    assertThat(chain.waterfall().inbound("orders").reserve()).isEqualTo(ofMillis(27));
    assertThat(call(CACHE).granted()).contains(ofMillis(50));
    assertThat(call(PAYMENT).granted()).contains(ofMillis(243));
  }

  @Test
  void aSlowCacheIsCutAtItsCapAndTheDatabaseGetsWhatIsLeft() {
    Reply reply = shop.play(Scene.SLOW_CACHE);

    assertThat(reply).hasToString("OK after 50 ms: 2 x teapot from the database, paid");
    assertThat(call(QUERY).granted()).contains(ofMillis(243 - 50));
  }

  @Test
  void theDatabaseIsNotAskedWhenASlowCacheLeavesLessThanItsMinimum() {
    shop.store.inject(CACHE, Fault.hang());

    Verdict verdict = shop.call("1", ofMillis(100)).verdict().orElseThrow();

    assertThat(verdict.method()).isEqualTo(QUERY);
    assertThat(verdict.limit()).isEqualTo(Limit.MINIMUM);
    assertThat(verdict.budget()).isEqualTo(ofMillis(81 - 50));
    assertThat(shop.queries()).isZero();
  }

  @Test
  void aLatePaymentLeavesAPartialCardWithBothReservesUnspent() {
    assertThat(shop.play(Scene.LATE_PAYMENT))
        .hasToString("OK after 243 ms: 2 x teapot from the cache, with no payment status");
  }

  @Test
  void tooLittleBudgetIsRefusedBeforeTheStoreHearsOfIt() {
    Reply reply = shop.play(Scene.TOO_LITTLE);

    assertThat(reply.headline()).isEqualTo("DEADLINE_EXCEEDED after 0 ms");
    assertThat(reply.detail()).contains("service=orders", "limit=minimum", "budget=63ms");
    assertThat(chain.waterfall().rows("store", Hop.Kind.INBOUND)).isEmpty();
  }

  @Test
  void aRetrySavesTheCardFromAFlakyStore() {
    assertThat(shop.play(Scene.FLAKY_STORE).detail())
        .isEqualTo("2 x teapot from the database, paid");
    assertThat(call(QUERY).attempts())
        .extracting(Attempt::code)
        .containsExactly(Code.UNAVAILABLE, Code.OK);
  }

  @Test
  void theRetryBudgetHoldsTheLoadOnADeadStore() {
    shop.play(Scene.DEAD_STORE);
    for (int request = 2; request <= 20; request++) {
      chain.waterfall().clear();
      assertThat(shop.call("1", ofMillis(300)).status().getCode()).isEqualTo(Code.UNAVAILABLE);
    }

    // Ten tokens at the start, and one for the warm-up and the time that passes.
    assertThat(shop.queries()).isBetween(22L, 20L + 11);
    assertThat(call(QUERY).decisions())
        .extracting(RetryDecision::reason)
        .containsExactly(RetryDecision.Reason.RETRY_BUDGET);
  }

  @Test
  void aStoreThatNeverAnswersStillLeavesTimeToTellTheCallerWhy() {
    Reply reply = shop.play(Scene.HUNG_DATABASE);

    assertThat(reply.headline()).isEqualTo("DEADLINE_EXCEEDED after 243 ms");
    assertThat(reply.detail()).contains("service=orders", "limit=inherited", "budget=243ms");
  }

  @Test
  void threeRetryingLayersMakeThreeQueries() {
    assertThat(shop.play(Scene.RETRY_STORM).status().getCode()).isEqualTo(Code.UNAVAILABLE);
    assertThat(shop.queries()).isEqualTo(3);
  }

  @Test
  void aHedgeAnswersForAPaymentCallThatHangs() {
    assertThat(shop.play(Scene.HEDGE))
        .hasToString("OK after 60 ms: 2 x teapot from the cache, paid");
    assertThat(call(PAYMENT).attempts())
        .extracting(Attempt::code)
        .containsExactlyInAnyOrder(Code.CANCELLED, Code.OK);
  }

  @Test
  void aCapThatChangesUnderLoadFailsNoCall() {
    shop.play(Scene.SLOW_CACHE);
    DeadlineBudgets orders = shop.orders.budgets();
    List<CompletableFuture<Reply>> replies = new ArrayList<>();

    for (int request = 0; request < 10; request++) {
      if (request == 5) {
        orders.update(
            orders
                .policy()
                .withHop(Section.OUTBOUND, CACHE, HopPolicy.defaults().withCap(ofMillis(250))));
      }
      replies.add(
          CompletableFuture.supplyAsync(() -> shop.call("1", ofMillis(500)), chain.executor()));
      chain.sleep(ofMillis(10));
    }

    List<String> answers = replies.stream().map(reply -> reply.join().toString()).toList();
    assertThat(answers.subList(0, 5))
        .containsOnly("OK after 50 ms: 2 x teapot from the database, paid");
    assertThat(answers.subList(5, 10))
        .containsOnly("OK after 150 ms: 2 x teapot from the cache, paid");
  }

  @Test
  void checkoutSurvivesABatchFlood() throws Exception {
    shop.play(Scene.BATCH_FLOOD);
    StoreGrpc.StoreFutureStub checkout = caller("checkout", Priority.CRITICAL);
    StoreGrpc.StoreFutureStub batch = caller("batch", Priority.BACKGROUND);
    List<Future<Order>> checkouts = new ArrayList<>();

    for (int tick = 0; tick < 20; tick++) {
      for (int query = 0; query < 10; query++) {
        var unused =
            batch.withDeadline(chain.deadlineAfter(ofMillis(300))).query(Flood.request(query));
      }
      checkouts.add(
          checkout.withDeadline(chain.deadlineAfter(ofMillis(300))).query(Flood.request(tick)));
      chain.sleep(ofMillis(33));
    }
    chain.sleep(ofMillis(300));

    for (Future<Order> answer : checkouts) {
      assertThat(answer.get().getItem()).isNotEmpty();
    }
    assertThat(
            chain.waterfall().rows("store", Hop.Kind.INBOUND).stream()
                .flatMap(row -> row.verdict().stream()))
        .isNotEmpty()
        .noneMatch(verdict -> verdict.priority().equals(Optional.of(Priority.CRITICAL)));
  }

  private StoreGrpc.StoreFutureStub caller(String name, Priority priority) {
    return StoreGrpc.newFutureStub(
        chain
            .service(name, b -> b.outbound(HopPolicy.defaults().withPriority(priority)))
            .channelTo(shop.store));
  }

  @Test
  void theStoresOwnStatusReachesTheCaller() {
    assertThat(shop.call("1' OR '1'='1", ofMillis(300)))
        .hasToString("NOT_FOUND after 0 ms: no such order");
  }

  private Row call(String method) {
    return chain.waterfall().rows("orders", Hop.Kind.OUTBOUND).stream()
        .filter(row -> row.hop().method().equals(method))
        .findFirst()
        .orElseThrow();
  }
}
