package io.deadlinebudget.recipes;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.FanOut;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Rig;
import io.grpc.Context;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ParallelRecipesTest {
  @RegisterExtension final Rig rig = new Rig();
  private final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
  private final Store store = new Store(rig, budgets);
  private final ExecutorService executor = Executors.newCachedThreadPool();

  @AfterEach
  void stop() {
    executor.shutdownNow();
  }

  private String card(Executor executor) {
    try (FanOut fan = FanOut.open("card", executor)) {
      FanOut.Branch<String> order = fan.required(() -> store.get("order"));
      FanOut.Branch<String> payment = fan.optional(() -> store.get("payment"));
      fan.join();
      return order.get() + ", " + payment.toOptional().orElse("payment unknown");
    }
  }

  @Test
  void aFanOutGivesAllItHasInTime() {
    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      assertThat(card(executor)).isEqualTo("order, payment");

      // With one thread, the order is in before the payment starts.
      ExecutorService inTurn = Executors.newSingleThreadExecutor();
      rig.afterwards(inTurn::shutdownNow);
      store.delay("payment", ofSeconds(10));
      CompletableFuture<Void> clock = store.whenWaitingAdvance(900);

      assertThat(card(inTurn)).isEqualTo("order, payment unknown");
      clock.join();
    }
    assertThat(store.budgets).hasSize(4).containsOnly(ofMillis(900));
  }

  private String fastest(Executor executor) {
    return FanOut.race(
        "replicas", executor, List.of(() -> store.get("east"), () -> store.get("west")));
  }

  @Test
  void aRaceCancelsTheLosersCall() throws InterruptedException {
    store.delay("east", ofSeconds(10));
    store.delay("west", ofMillis(20));
    executor.execute(
        () -> {
          store.waiting.acquireUninterruptibly(2);
          rig.advance(20);
        });

    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      assertThat(fastest(executor)).isEqualTo("west");
      assertThat(store.ended.tryAcquire(2, 30, SECONDS)).isTrue();
    }
  }

  private CompletableFuture<String> chained() {
    Executor inRequest = Context.current().fixedContextExecutor(executor);
    return CompletableFuture.supplyAsync(() -> store.get("order"), inRequest)
        .thenApplyAsync(order -> store.get("payment for " + order), inRequest);
  }

  @Test
  void everyStageOfAFutureInheritsTheBudget() {
    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      assertThat(chained().join()).isEqualTo("payment for order");
    }
    assertThat(store.budgets).containsExactly(ofMillis(900), ofMillis(900));
  }

  @Test
  void aWrappedExecutorInheritsAndABareOneGetsTheDefaultWithAnEventThatSaysSo() {
    Executor wrapped = Context.currentContextExecutor(executor);
    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      CompletableFuture.supplyAsync(() -> store.get("wrapped"), wrapped).join();
      CompletableFuture.supplyAsync(() -> store.get("bare"), executor).join();
    }

    assertThat(store.budgets).containsExactly(ofMillis(900), ofSeconds(30));
    List<Hop> calls =
        rig.heard.started.stream().filter(hop -> hop.kind() == Hop.Kind.OUTBOUND).toList();
    assertThat(calls.get(0).inherited()).contains(ofSeconds(1));
    assertThat(calls.get(1).inherited()).isEmpty();
    assertThat(calls.get(1).limit()).contains(Limit.DEFAULT);
  }
}
