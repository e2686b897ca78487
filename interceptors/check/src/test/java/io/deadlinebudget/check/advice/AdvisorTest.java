package io.deadlinebudget.check.advice;

import static io.deadlinebudget.check.Fixtures.call;
import static io.deadlinebudget.check.Fixtures.policy;
import static io.deadlinebudget.check.Fixtures.serving;
import static io.deadlinebudget.policy.BudgetPolicy.Section.ENTRIES;
import static io.deadlinebudget.policy.BudgetPolicy.Section.OUTBOUND;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.check.ChainCheck;
import io.deadlinebudget.check.Fixtures;
import io.deadlinebudget.check.advice.Advice.HopReport;
import io.deadlinebudget.check.advice.Advice.Suggestion;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.Node;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class AdvisorTest {
  private static final String CACHED = "shop.Store/GetCached";
  private static final String QUERY = "shop.Store/Query";
  private static final String PAYMENT = "shop.Store/GetPayment";
  private static final String ROUTE = "GET /card";
  private static final Duration DEADLINE = ofMillis(300);

  @RegisterExtension final Chain chain = new Chain();
  private final Advisor advisor = new Advisor();
  private final AtomicInteger failedCalls = new AtomicInteger();
  private volatile int seed = 1;
  private Node store;
  private Node orders;
  private Channel channel;

  @BeforeEach
  void start() {
    store =
        chain
            .service("store")
            .serve(
                serving(
                    "shop.Store",
                    Map.of(CACHED, taking(2), QUERY, taking(30), PAYMENT, taking(10))));
    orders = chain.service("orders", settings -> settings.mode(Mode.OBSERVE).addListener(advisor));
    channel = orders.channelTo(store);
  }

  @Test
  void adviceFromOneSeedPassesTheCheckSparesAnothersCallsAndCutsAHang(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("orders.json");
    requests(400, this::card);

    Advice advice = advisor.advice("orders");
    Files.writeString(file, advice.policy().toJson());

    HopReport query = hop(QUERY);
    assertThat(query.samples()).isEqualTo(400);
    assertThat(query.p50()).isBetween(ofMillis(28), ofMillis(34));
    assertThat(query.p95()).isBetween(ofMillis(44), ofMillis(56));
    assertThat(query.suggestions()).extracting(Suggestion::setting).contains("cap", "minimum");
    assertThat(hop(ROUTE).calls())
        .singleElement()
        .satisfies(
            step -> assertThat(step.kind()).isEqualTo(Step.Kind.PARALLEL),
            step ->
                assertThat(step.parts())
                    .containsExactlyInAnyOrder(
                        Step.sequence(List.of(Step.call(CACHED), Step.call(QUERY))),
                        Step.call(PAYMENT)));
    assertThat(hop(ROUTE).timeShares().get(QUERY)).isCloseTo(0.75, within(0.03));
    assertThat(hop(ROUTE).timeShares().get("(own work)")).isCloseTo(0.19, within(0.02));
    assertThat(advice.toString())
        .contains(QUERY + ": 400 samples, p50", CACHED + " then " + QUERY, "would have cut 0%");
    assertThat(advice.reserve().orElseThrow().value()).isEqualTo(ofMillis(16));
    assertThat(new ChainCheck().policy(file).run(DEADLINE).findings()).isEmpty();
    assertThat(orders.budgets().policy().hops(OUTBOUND)).as("nothing is applied").isEmpty();

    orders.budgets().update(BudgetPolicy.read(file).withMode(Mode.ENFORCE));
    seed = 2;
    requests(400, this::card);
    assertThat(failedCalls.get()).isLessThan(4);

    store.inject(CACHED, Fault.hang());
    failedCalls.set(0);
    Duration before = chain.elapsed();
    requests(1, this::card);
    assertThat(failedCalls).as("only the cache fails").hasValue(1);
    assertThat(chain.elapsed().minus(before)).isLessThan(ofMillis(120));
  }

  @Test
  void tooFewSamplesGiveNoLimitAndSaySo() {
    requests(20, this::card);

    assertThat(hop(QUERY).suggestions()).isEmpty();
    assertThat(advisor.advice("orders").policy().toJson())
        .contains("too few samples for advice: 20 of 200")
        .doesNotContain("\"cap\"", "\"reserve\"");
    assertThat(advisor.advice("order").toString()).contains("has been seen");
  }

  @Test
  void aCapThatHidesTheTailIsNamedAndNothingIsSuggested() {
    orders.budgets().update(policy("'mode':'enforce','outbound':{'*':{'cap':'40ms'}}"));

    requests(200, () -> ask(QUERY));

    assertThat(hop(QUERY).suggestions()).isEmpty();
    assertThat(hop(QUERY).caveats()).singleElement().asString().contains("(cap)", "hides the tail");
  }

  @Test
  void anObservedCapThatWouldCutHealthyCallsIsRaised() {
    orders.budgets().update(policy("'outbound':{'*':{'cap':'40ms'}}"));

    requests(200, () -> ask(QUERY));

    assertThat(advisor.advice("orders").policy().resolve(OUTBOUND, QUERY).cap().orElseThrow())
        .isGreaterThan(hop(QUERY).max());
  }

  @Test
  void oneMethodsLongFinishGivesNoReserveThatStarvesAnother() {
    for (int i = 0; i < 200; i++) {
      try (Budget.Scope export = orders.budgets().open("export", Duration.ofSeconds(10))) {
        Budget.current().require("load", Duration.ZERO);
        chain.sleep(DEADLINE);
      }
    }
    requests(1, () -> ask(CACHED));

    Advice advice = advisor.advice("orders");
    assertThat(advice.policy().reserve()).isEmpty();
    assertThat(advice.reserve().orElseThrow().shareCut()).isEqualTo(1);

    requests(200, () -> Budget.current().require("load", Duration.ZERO));
    assertThat(advisor.advice("orders").policy().reserve().orElseThrow().of(DEADLINE))
        .isEqualTo(ofMillis(30));
  }

  @Test
  void aRareSlowCallGetsAHedgingDelayAndTheShareThatItsCapWouldCut() {
    store.inject(CACHED, Fault.delay(ofMillis(250)).times(1));
    store.inject(CACHED, Fault.delay(ofMillis(20)).times(7));

    requests(250, () -> ask(CACHED));

    assertThat(hop(CACHED).suggestions())
        .satisfiesExactly(
            cap -> assertThat(cap.shareCut()).isEqualTo(1.0 / 250),
            hedge -> {
              assertThat(hedge.setting()).isEqualTo("hedgingDelay");
              assertThat(hedge.value()).isBetween(ofMillis(3), ofMillis(5));
            });
  }

  @Test
  void aRequestsOnlyCallIsCappedOnceAFallbackHasBeenSeen() {
    requests(200, () -> ask(CACHED));
    assertThat(advisor.advice("orders").policy().resolve(OUTBOUND, CACHED).cap()).isEmpty();

    store.inject(CACHED, Fault.fail(Status.UNAVAILABLE).times(1));
    requests(1, () -> ask(CACHED));
    assertThat(advisor.advice("orders").policy().resolve(OUTBOUND, CACHED).cap()).isPresent();
  }

  @Test
  void scopesNestAndRepeatsCountButDetachedWorkAndFallbacksAreLeftOut() {
    requests(
        1,
        () -> {
          try (Budget.Scope scope = Budget.current().cap("load", ofMillis(200))) {
            ask(CACHED);
            ask(CACHED);
          }
          Budget.current().detach("audit", ofMillis(100)).close();
          Budget.current().spendReserve("fallback").close();
        });

    assertThat(advisor.advice("orders").policy().calls(ENTRIES, ROUTE).orElseThrow().parts())
        .containsExactly(Step.scope("load", List.of(Step.call(CACHED), Step.call(CACHED))));
  }

  @Test
  void aStreamGetsNoAdvice() {
    ClientCalls.blockingServerStreamingCall(
            channel,
            Fixtures.method(QUERY).toBuilder().setType(MethodType.SERVER_STREAMING).build(),
            CallOptions.DEFAULT,
            "")
        .forEachRemaining(row -> {});

    assertThat(advisor.advice("orders").hops()).isEmpty();
  }

  @Test
  void endlessNamesAndStepsAreLeftOutWithANote() {
    DeadlineBudgets budgets = orders.budgets();
    budgets.open("line\nbreak", DEADLINE).close();
    requests(
        1,
        () -> {
          for (int i = 0; i < 2 * Advisor.MAX_NAMES; i++) {
            Budget.current().require("step " + i, Duration.ZERO);
          }
        });

    Advice advice = advisor.advice("orders");
    assertThat(advice.hops()).hasSize(Advisor.MAX_NAMES);
    assertThat(hop(ROUTE).calls()).hasSize(CallOrder.MAX_STEPS);
    assertThat(advice.toString()).contains("502 hops are left out", "more than 32 steps");
    assertThat(BudgetPolicy.parse(advice.policy().toJson())).isEqualTo(advice.policy());
  }

  private void card() {
    CompletableFuture<Void> payment =
        CompletableFuture.runAsync(
            () -> ask(PAYMENT), Context.currentContextExecutor(chain.executor()));
    ask(CACHED);
    ask(QUERY);
    payment.join();
    chain.sleep(ofMillis(8));
  }

  private void requests(int count, Runnable handler) {
    for (int i = 0; i < count; i++) {
      try (Budget.Scope request = orders.budgets().open(ROUTE, DEADLINE)) {
        handler.run();
      }
    }
  }

  private void ask(String method) {
    if (call(channel, method, CallOptions.DEFAULT) != Status.Code.OK) {
      failedCalls.incrementAndGet();
    }
  }

  /** Answers after a lognormal time, drawn from a sequence of its own for each seed. */
  private Consumer<StreamObserver<String>> taking(int medianMillis) {
    List<Random> bySeed = List.of(new Random(medianMillis), new Random(-medianMillis));
    return out -> {
      double factor = Math.exp(0.3 * bySeed.get(seed - 1).nextGaussian());
      chain.sleep(Duration.ofNanos((long) (ofMillis(medianMillis).toNanos() * factor)));
      out.onNext("");
      out.onCompleted();
    };
  }

  private HopReport hop(String name) {
    return advisor.advice("orders").hops().stream()
        .filter(hop -> hop.name().equals(name))
        .findFirst()
        .orElseThrow();
  }
}
