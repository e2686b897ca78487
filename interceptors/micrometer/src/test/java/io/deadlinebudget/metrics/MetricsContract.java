package io.deadlinebudget.metrics;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.spi.Instrument;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What every SDK must show: of hops, and here of retries, admission and gauges. */
public abstract class MetricsContract extends HopMetricsContract {
  private static final ServiceConfig RETRIES =
      ServiceConfig.parse(
          """
          {"methodConfig": [{"name": [{}], "retryPolicy": {
            "maxAttempts": 3, "initialBackoff": "0.01s", "maxBackoff": "0.01s",
            "backoffMultiplier": 1, "perAttemptRecvTimeout": "0.02s",
            "retryableStatusCodes": ["UNAVAILABLE"]}}]}
          """);

  private record Level(Kind kind, String service, Optional<String> target, double value)
      implements Gauge {
    Level(Kind kind, String target, double value) {
      this(kind, "orders", Optional.of(target), value);
    }
  }

  private Channel retrying(RetrySettings settings, ServerServiceDefinition service) {
    DeadlineBudgets orders = budgets("orders").build();
    return rig.virtualChannel(
        rig.virtualServer(service), channel -> orders.configure(channel, settings));
  }

  private Channel retryingADeadBackend() {
    RetryBudget three = RetryBudget.defaults().withInitialTokens(3.5).withTokensPerSecond(0);
    return retrying(
        RetrySettings.of(RETRIES).withBudget(three),
        get((request, response) -> response.onError(Status.UNAVAILABLE.asException())));
  }

  @Test
  void attemptsRefusedRetriesAndTheRetryBudgetAreShown() {
    Channel store = retryingADeadBackend();
    for (int i = 0; i < 2; i++) {
      call(store, rig.within(1000), 0);
      rig.advance(100);
    }

    assertThat(value("attempt.duration", "grpc.status=UNAVAILABLE", "budget.hedge=false"))
        .isEqualTo(5);
    assertThat(value("retry.decisions", "budget.reason=allowed")).isEqualTo(3);
    assertThat(value("retry.decisions", "budget.reason=attempts_exhausted")).isEqualTo(1);
    assertThat(value("retry.decisions", "budget.reason=retry_budget")).isEqualTo(1);
    assertThat(value("retry.tokens", "budget.service=orders", "grpc.target=localhost"))
        .isEqualTo(0.5);
    assertThat(value("retry.buffer")).isZero();
  }

  @Test
  void aCallWhoseAttemptsAllTimeOutOwnsItsVerdict() {
    call(retrying(RetrySettings.of(RETRIES), get((request, response) -> {})), rig.within(1000), 0);
    rig.advance(200);

    assertTimes(only("attempt.duration", "grpc.status=DEADLINE_EXCEEDED"), 3, 60);
    assertThat(value("hop.verdicts", "budget.limit=attempt", "budget.origin=own")).isEqualTo(1);
  }

  @Test
  void hedgesAreToldFromFirstAttempts() {
    ServiceConfig hedging =
        ServiceConfig.parse(
            """
            {"methodConfig": [{"name": [{}],
              "hedgingPolicy": {"maxAttempts": 2, "hedgingDelay": "0.01s"}}]}
            """);
    call(retrying(RetrySettings.of(hedging), slow()), rig.within(1000), 25);
    rig.advance(25);

    assertTimes(only("attempt.duration", "budget.hedge=false", "grpc.status=OK"), 1, 25);
    assertTimes(only("attempt.duration", "budget.hedge=true", "grpc.status=CANCELLED"), 1, 15);
    assertThat(value("retry.decisions", "budget.hedge=true", "budget.reason=allowed")).isEqualTo(1);
  }

  @Test
  void admissionShowsItsLimitItsQueueAndTheTimeQueued() {
    Channel store = serve(budgets("store").admission(Admission.concurrency(1)).build(), slow());
    for (int i = 0; i < 3; i++) {
      call(store, rig.within(1000), 10);
    }

    assertThat(value("admission.limit", "budget.service=store")).isEqualTo(1);
    assertThat(value("admission.running")).isEqualTo(1);
    assertThat(value("admission.queue")).isEqualTo(2);
    rig.advance(30);
    assertThat(value("admission.queue")).isZero();
    assertTimes(only("hop.queued"), 3, 0 + 10 + 20);
  }

  /** Offers two calls to a store with room for one and no time to wait. */
  private void shedOneCall(Priority priority) {
    Channel store =
        serve(
            budgets("store")
                .inbound(HopPolicy.defaults().withPriority(priority))
                .admission(Admission.concurrency(1).withQueueBound(0))
                .build(),
            slow());
    Channel caller =
        ClientInterceptors.intercept(store, budgets("orders").build().clientInterceptor());
    call(caller, rig.within(1000), 10);
    call(caller, rig.within(1000), 10);
    rig.advance(10);
  }

  @Test
  void aShedCallIsCountedByItsPriorityWhereItWasShed() {
    shedOneCall(Priority.LOW);

    assertThat(only("admission.shed").attributes())
        .containsEntry("budget.service", "store")
        .containsEntry("budget.priority", "low");
    assertThat(value("admission.shed")).isEqualTo(1);
    assertThat(only("hop.verdicts", "budget.origin=own").attributes())
        .doesNotContainKey("budget.priority");
  }

  /** Returns the series of a service whose one method makes a call, which once times out. */
  private long seriesOfOneMethod(String name, BudgetListener listener) throws IOException {
    DeadlineBudgets budgets = rig.virtualBudgets(name).addListener(listener).build();
    Channel next =
        rig.virtualChannel(
            rig.virtualServer(slow()), b -> budgets.configure(b, Configs.retrying(2, 1)));
    Channel channel =
        serve(
            budgets,
            get(
                (request, response) ->
                    ClientCalls.asyncUnaryCall(
                        next.newCall(GET, CallOptions.DEFAULT), request, response)));
    call(channel, rig.within(100), 10);
    call(channel, rig.within(100), 200);
    rig.advance(200);
    return scrape().lines().filter(line -> line.contains("service=\"" + name + '"')).count();
  }

  @Test
  void oneMethodHasAtMostAsManySeriesAsTheManualSays() throws IOException {
    assertThat(seriesOfOneMethod("full", listener())).isBetween(330L, 352L);
  }

  @Test
  void theCompactListenerHasUnderAQuarterOfTheSeriesAndStillShowsEachCut() throws IOException {
    assertThat(seriesOfOneMethod("compact", compactListener())).isBetween(1L, 57L);
    assertThat(value("hop.verdicts", "budget.service=compact", "budget.origin=own")).isEqualTo(1);
    assertThat(series("hop.duration", "budget.service=compact")).hasSize(4);
  }

  private void callASteeredChannel() {
    ServiceConfig steered =
        ServiceConfig.parse("{\"loadBalancingConfig\": [{\"deadline_budget\": {}}]}");
    DeadlineBudgets budgets = budgets("gateway").build();
    call(
        rig.virtualChannel(rig.virtualServer(slow()), b -> budgets.configure(b, steered)),
        rig.within(1000),
        1);
    rig.advance(1);
  }

  @Test
  void aSteeredChannelShowsItsReplicas() {
    callASteeredChannel();

    assertThat(value("steering.replicas", "budget.service=gateway")).isEqualTo(1);
    assertThat(value("steering.avoided")).isZero();
  }

  @Test
  void badConfigUpdatesAreCounted() {
    listener().onConfigRefused(new IllegalArgumentException("first"));
    listener().onConfigRefused(new IllegalArgumentException("second"));

    assertThat(value("config.refused")).isEqualTo(2);
  }

  @Test
  void channelsToOneTargetShowTheirFewestTokensAndAllOfTheirBytes() {
    List<Gauge> gauges =
        List.of(
            new Level(Gauge.Kind.RETRY_TOKENS, "store", 7),
            new Level(Gauge.Kind.RETRY_TOKENS, "store", 2),
            new Level(Gauge.Kind.RETRY_TOKENS, "cache", 9),
            new Level(Gauge.Kind.BUFFERED_BYTES, "store", 100),
            new Level(Gauge.Kind.BUFFERED_BYTES, "store", 100));
    alive.add(gauges);
    gauges.forEach(listener()::onGauge);

    assertThat(value("retry.tokens", "grpc.target=store")).isEqualTo(2);
    assertThat(value("retry.tokens", "grpc.target=cache")).isEqualTo(9);
    assertThat(value("retry.buffer")).isEqualTo(200);
  }

  @Test
  void aGaugeGoesWithItsChannel() {
    Gauge kept = new Level(Gauge.Kind.RETRY_TOKENS, "store", 7);
    alive.add(kept);
    listener().onGauge(kept);
    List<WeakReference<Gauge>> dropped =
        List.of(dropped("store"), dropped("cache"), dropped("search"));
    for (int i = 0; i < 20 && !dropped.stream().allMatch(gauge -> gauge.refersTo(null)); i++) {
      System.gc();
    }
    Gauge successor = new Level(Gauge.Kind.RETRY_TOKENS, "cache", 4);
    alive.add(successor);
    listener().onGauge(successor);

    assertThat(value("retry.tokens", "grpc.target=store")).isEqualTo(7);
    assertThat(value("retry.tokens", "grpc.target=cache")).isEqualTo(4);
    assertThat(series("retry.tokens", "grpc.target=search")).isEmpty();
  }

  private WeakReference<Gauge> dropped(String target) {
    Gauge gauge = new Level(Gauge.Kind.RETRY_TOKENS, target, 1);
    listener().onGauge(gauge);
    return new WeakReference<>(gauge);
  }

  @Test
  void theManualListsEveryInstrumentAndItsQueriesUseTheNamesOfAScrape() throws IOException {
    HopPolicy cap = HopPolicy.defaults().withCap(ofMillis(50));
    Channel store =
        serve(budgets("store").inbound(cap).admission(Admission.concurrency(2)).build(), slow());
    call(store, CallOptions.DEFAULT, 80);
    call(store, rig.within(100), 10);
    call(retryingADeadBackend(), rig.within(1000), 0);
    rig.advance(100);
    shedOneCall(Priority.NORMAL);
    callASteeredChannel();
    listener().onConfigRefused(new IllegalArgumentException("bad"));
    String manual = Files.readString(Path.of("../../docs/metrics.md"));
    String scrape = scrape();

    for (Instrument instrument : Instrument.values()) {
      assertThat(instrument.fullName().replace('.', '_'))
          .isEqualToIgnoringCase("deadline_budget_" + instrument.name());
      assertThat(manual)
          .contains("`" + instrument.fullName().replace("deadline_budget.", "") + "`");
      assertThat(scrape).contains(instrument.fullName().replace('.', '_'));
    }
    assertThat(words("\\b(deadline_budget|budget|grpc)_(?!client)\\w+", manual))
        .hasSizeGreaterThan(10)
        .isSubsetOf(words("\\w+", scrape));
  }

  private static List<String> words(String form, String text) {
    return Pattern.compile(form)
        .matcher(text)
        .results()
        .map(MatchResult::group)
        .distinct()
        .toList();
  }
}
