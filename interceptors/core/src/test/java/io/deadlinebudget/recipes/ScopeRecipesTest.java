package io.deadlinebudget.recipes;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Plan;
import io.deadlinebudget.policy.Reserve;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ScopeRecipesTest {
  private static final Context.Key<String> USER = Context.key("user");

  @RegisterExtension final Rig rig = new Rig();
  private final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
  private final Store store = new Store(rig, budgets);
  private final ExecutorService executor = Executors.newCachedThreadPool();

  @AfterEach
  void stop() {
    executor.shutdownNow();
  }

  private String checked() {
    Budget budget = Budget.current();
    budget.require("render", ofMillis(20));
    return budget.canSpend(ofMillis(200)) ? store.get("full") : store.get("summary");
  }

  @Test
  void aHandlerChoosesItsWorkByWhatItCanSpend() {
    Channel orders = serve(this::checked);

    assertThat(Reply.get(orders, rig.within(1000)).messages).containsExactly("full");
    assertThat(Reply.get(orders, rig.within(100)).messages).containsExactly("summary");
    Reply refused = Reply.get(orders, rig.within(10));
    assertThat(refused.code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(refused.verdict().method()).isEqualTo("render");
    assertThat(store.budgets).hasSize(2);
  }

  private String inParts() {
    String price;
    try (Budget.Scope pricing = Budget.current().cap("pricing", ofMillis(80))) {
      price = store.get("price");
    }
    try (Budget.Scope search = Budget.current().share("search", 0.5)) {
      return price + " " + store.get("offers");
    }
  }

  @Test
  void callsInheritTheScopeAroundThem() {
    assertThat(Reply.get(serve(this::inParts), rig.within(1000)).messages)
        .containsExactly("price offers");
    assertThat(store.budgets).containsExactly(ofMillis(80), ofMillis(450));
  }

  private String withFallback() {
    try {
      return store.get("fresh");
    } catch (StatusRuntimeException e) {
      if (e.getStatus().getCode() != Status.Code.DEADLINE_EXCEEDED) {
        throw e;
      }
      try (Budget.Scope reserve = Budget.current().spendReserve("fallback");
          Budget.Scope half = Budget.current().share("stale", 0.5)) {
        return store.get("stale");
      }
    }
  }

  @Test
  void aFallbackSpendsTheReserve() {
    store.delay("fresh", ofSeconds(10));
    CompletableFuture<Void> clock = store.whenWaitingAdvance(900);

    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      assertThat(withFallback()).isEqualTo("stale");
    }

    clock.join();
    assertThat(store.budgets).containsExactly(ofMillis(900), ofMillis(50));
  }

  @Test
  void anAuditCallAfterTheReplySucceedsInADetachedScopeAndKeepsContextValues() throws Exception {
    store.delay("audit ada", ofMillis(300));
    CountDownLatch replied = new CountDownLatch(1);
    Executor afterReply =
        task ->
            executor.execute(
                () -> {
                  Handlers.await(replied);
                  task.run();
                });
    AtomicReference<CompletableFuture<String>> audit = new AtomicReference<>();
    Channel orders =
        serve(
            () -> {
              Context.current().withValue(USER, "ada").run(() -> audit.set(audit(afterReply)));
              return "done";
            });

    assertThat(Reply.get(orders, rig.within(100)).code()).isEqualTo(Status.Code.OK);
    replied.countDown();
    store.whenWaitingAdvance(300).get(30, SECONDS);

    assertThat(audit.get().get()).isEqualTo("audit ada");
    assertThat(store.budgets).containsExactly(ofSeconds(2));
  }

  private CompletableFuture<String> audit(Executor executor) {
    return CompletableFuture.supplyAsync(
        () -> {
          try (Budget.Scope audit = Budget.current().detach("audit", ofSeconds(2))) {
            return store.get("audit " + USER.get());
          }
        },
        Context.currentContextExecutor(executor));
  }

  private void consume(String message, Instant expires, Clock clock) {
    Duration left = Duration.between(clock.instant(), expires);
    try (Budget.Scope budget = budgets.open("orders-queue", left)) {
      store.get(message);
    }
  }

  @Test
  void aQueueConsumerWorksUntilItsMessageExpiresAndRefusesAStaleOne() {
    Clock clock = Clock.fixed(Instant.EPOCH, ZoneOffset.UTC);

    consume("fresh", clock.instant().plusSeconds(1), clock);

    assertThatThrownBy(() -> consume("stale", clock.instant().minusSeconds(1), clock))
        .hasMessageStartingWith("DEADLINE_EXCEEDED");
    assertThat(store.budgets).containsExactly(ofMillis(900));
  }

  private CompletableFuture<String> job() {
    return budgets.open("nightly-report", ofSeconds(60)).closeAfter(() -> getAsync("report"));
  }

  private CompletableFuture<String> getAsync(String request) {
    return CompletableFuture.supplyAsync(
        () -> store.get(request), Context.currentContextExecutor(executor));
  }

  private CompletableFuture<String> inStages() {
    return Budget.current()
        .capAsync("pricing", ofMillis(80), () -> getAsync("price"))
        .thenCompose(price -> getAsync("offers at " + price));
  }

  @Test
  void theCallAfterACappedStageHasTheRequestsBudget() {
    Channel orders = serve(() -> inStages().join());

    assertThat(Reply.get(orders, rig.within(1000)).messages).containsExactly("offers at price");
    assertThat(store.budgets).containsExactly(ofMillis(80), ofMillis(900));
  }

  @Test
  void anAsynchronousJobKeepsItsBudgetOpenUntilItEnds() {
    assertThat(job().join()).isEqualTo("report");
    assertThat(store.budgets).containsExactly(ofSeconds(59));
    assertThat(rig.heard.ended(Hop.Kind.ENTRY)).hasSize(1);
    assertThat(Budget.current().remaining()).isEmpty();
  }

  @Test
  void threeCallsOf400MsDoNotFitIn1200MsWithAReserve() {
    Plan checkout =
        Plan.sequence(
            Plan.step("cart", ofMillis(400)),
            Plan.step("price", ofMillis(400)),
            Plan.step("pay", ofMillis(400)));
    Plan.Result result = checkout.check(ofMillis(1200), Reserve.fraction(0.10));

    assertThat(result.fits()).isFalse();
    assertThat(result.starved().orElseThrow()).hasToString("pay needs 400 ms and gets 280 ms");
  }

  private Channel serve(Supplier<String> handler) {
    return rig.virtualChannel(
        rig.virtualServer(budgets::configure, Handlers.answering(request -> handler.get())));
  }
}
