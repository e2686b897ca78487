package io.deadlinebudget.spring;

import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import io.deadlinebudget.event.Verdict;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.tracing.test.simple.SimpleTracer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** Boot's exception mapping, metrics and spans, seen by a plain gRPC caller that retries. */
class ShopTest {
  private static final String RETRIES =
      """
      {"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3, "initialBackoff": "0.001s",
        "maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}
      """;

  private static ApplicationContext application;
  private static ManagedChannel caller;

  @BeforeAll
  static void start() {
    application = Shop.application();
    Map<String, ?> config = new Gson().fromJson(RETRIES, new TypeToken<Map<String, ?>>() {});
    caller = Shop.channel().defaultServiceConfig(config).enableRetry().build();
    application.getBean(JdbcTemplate.class).execute("select 1");
  }

  @AfterAll
  static void stop() {
    caller.shutdownNow();
  }

  @ParameterizedTest
  @CsvSource({"plain, database", "wrapped, stock"})
  void aMappedTimeoutKeepsItsVerdictAndIsNotRetried(String request, String description) {
    AtomicInteger queries = application.getBean(Shop.class).queries;
    queries.set(0);

    StatusRuntimeException failure = Calls.failure(caller, "shop.Store/Query", request);

    assertThat(failure).hasMessage("UNAVAILABLE: " + description);
    assertThat(Verdict.from(failure).map(Verdict::method)).hasValue("jdbc/query");
    assertThat(queries).hasValue(1);
  }

  @Test
  void aMappedFailureThatIsNoTimeoutIsRetriedAsBefore() {
    AtomicInteger queries = application.getBean(Shop.class).queries;
    queries.set(0);

    assertThat(Verdict.from(Calls.failure(caller, "shop.Store/Query", "broken"))).isEmpty();
    assertThat(queries).hasValue(3);
  }

  @Test
  void callsThatAreCutOrShedCountOnceAsDeadlineExceededAndTheirSpansSayWhy() {
    Calls.failure(caller, "shop.Store/Late", "cut by the cap");
    Calls.failure(caller, "shop.Store/Late", "shed, since the first still runs");
    Map<String, String> shed = tagsOfSpan("Late", "overload");
    application.getBean(Shop.class).mayAnswer.release();

    assertThat(shed).containsEntry("grpc.status_code", "DEADLINE_EXCEEDED");
    assertThat(tagsOfSpan("Late", "cap"))
        .containsEntry("grpc.status_code", "DEADLINE_EXCEEDED")
        .containsEntry("budget.granted", "0.5");
    assertThat(counted("Late", 2)).containsExactly(Map.entry("DEADLINE_EXCEEDED", 2L));
  }

  @Test
  void aCallThatIsRefusedOnArrivalIsCountedAndHasASpan() {
    Calls.failure(caller, "shop.Store/Refused", "");

    assertThat(tagsOfSpan("Refused", "minimum"))
        .containsEntry("budget.verdict.stage", "not_started");
    assertThat(counted("Refused", 1)).containsOnlyKeys("DEADLINE_EXCEEDED");
  }

  @Test
  void aCallThatSucceedsCountsAsOkAndItsSpanHasTheBudget() {
    Calls.call(caller, "shop.Store/Quick", "");

    assertThat(tagsOfSpan("Quick", "none")).containsEntry("budget.granted", "30.0");
    assertThat(counted("Quick", 1)).containsOnlyKeys("OK");
  }

  @Test
  void theSpanOfAnHttpRequestHasItsBudgetAndNamesTheQueryThatRanOut() throws Exception {
    String port = application.getEnvironment().getProperty("local.server.port");
    HttpRequest request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/stock")).build();

    assertThat(
            HttpClient.newHttpClient()
                .send(request, HttpResponse.BodyHandlers.discarding())
                .statusCode())
        .isEqualTo(504);
    assertThat(tagsOfSpan("/stock", "cap"))
        .containsEntry("budget.method", "GET /stock")
        .containsEntry("budget.granted", "60.0")
        .containsEntry("budget.verdict.method", "jdbc/query");
  }

  @Test
  void theWrappedPoolHasItsMetrics() {
    MeterRegistry meters = application.getBean(MeterRegistry.class);

    assertThat(meters.get("jdbc.connections.max").gauge().value()).isEqualTo(10);
    assertThat(meters.get("hikaricp.connections.acquire").timer().count()).isPositive();
  }

  /** A server's observation stops only after the caller has its answer, so this waits for it. */
  private static Map<String, String> tagsOfSpan(String name, String limit) {
    return await(
            () ->
                application.getBean(SimpleTracer.class).getSpans().stream()
                    .filter(span -> span.getEndTimestamp().toEpochMilli() > 0)
                    .map(span -> span.getTags())
                    .filter(tags -> name.equals(tags.getOrDefault("rpc.method", tags.get("uri"))))
                    .filter(tags -> limit.equals(tags.getOrDefault("budget.verdict.limit", "none")))
                    .findAny(),
            Optional::isPresent)
        .orElseThrow();
  }

  /** Returns Boot's counts by status, once it has counted that many calls. */
  private static Map<String, Long> counted(String method, int calls) {
    MeterRegistry meters = application.getBean(MeterRegistry.class);
    return await(
        () ->
            meters.find("grpc.server").tag("rpc.method", method).timers().stream()
                .collect(toMap(timer -> timer.getId().getTag("grpc.status_code"), Timer::count)),
        counts -> counts.values().stream().mapToLong(count -> count).sum() >= calls);
  }

  private static <T> T await(Supplier<T> result, Predicate<T> isComplete) {
    return assertTimeoutPreemptively(
        ofSeconds(20),
        () -> {
          while (!isComplete.test(result.get())) {
            Thread.sleep(5);
          }
          return result.get();
        });
  }
}
