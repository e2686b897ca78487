package io.deadlinebudget.spring.routes;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.actuator.BudgetEndpointAutoConfiguration;
import io.deadlinebudget.spring.tracing.BudgetTracingAutoConfiguration;
import io.grpc.Status;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.WebEndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.info.InfoEndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementContextAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.jackson.autoconfigure.JacksonAutoConfiguration;
import org.springframework.boot.micrometer.observation.autoconfigure.ObservationAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;

/** What holds for MVC and for WebFlux alike, on a real server that {@code routes.yaml} sets up. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class RoutesContract {
  private static final HttpClient CLIENT = HttpClient.newHttpClient();

  final ConfigurableApplicationContext application;
  final Edge edge;
  final Recorder heard;

  @ImportAutoConfiguration({
    DeadlineBudgetAutoConfiguration.class,
    RoutesAutoConfiguration.class,
    BudgetEndpointAutoConfiguration.class,
    BudgetTracingAutoConfiguration.class,
    ObservationAutoConfiguration.class,
    JacksonAutoConfiguration.class,
    EndpointAutoConfiguration.class,
    WebEndpointAutoConfiguration.class,
    InfoEndpointAutoConfiguration.class,
    ManagementContextAutoConfiguration.class
  })
  static class Common {}

  RoutesContract(WebApplicationType type, Class<?> stack) {
    application = start(type, stack);
    edge = application.getBean(Edge.class);
    heard = edge.heard;
  }

  static ConfigurableApplicationContext start(
      WebApplicationType type, Class<?> stack, String... properties) {
    return new SpringApplicationBuilder(Edge.class, Common.class, stack)
        .web(type)
        .bannerMode(Banner.Mode.OFF)
        .properties(
            "spring.config.name=routes",
            "server.address=127.0.0.1",
            "server.port=0",
            "server.shutdown=immediate",
            "logging.level.root=off",
            "management.endpoints.web.exposure.include=info,deadlinebudget",
            "management.endpoint.deadlinebudget.access=unrestricted")
        .properties(properties)
        .run();
  }

  @AfterAll
  void stop() {
    application.close();
  }

  @AfterEach
  void everyRequestEndsOnceAndKeepsNoPermit() throws InterruptedException {
    int begun = (int) heard.started.stream().filter(hop -> hop.kind() == Hop.Kind.ENTRY).count();
    assertThat(heard.awaitEnded(Hop.Kind.ENTRY, begun)).hasSize(begun);
    assertThat(heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
    heard.started.clear();
    heard.ended.clear();
  }

  int port() {
    return application.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
  }

  CompletableFuture<HttpResponse<String>> send(String method, String path, String... headers) {
    return send(port(), method, path, "", headers);
  }

  static CompletableFuture<HttpResponse<String>> send(
      int port, String method, String path, String body, String... headers) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .timeout(Duration.ofSeconds(20));
    return CLIENT.sendAsync(
        (headers.length == 0 ? request : request.headers(headers)).build(),
        HttpResponse.BodyHandlers.ofString());
  }

  HttpResponse<String> get(String path, String... headers) {
    return send("GET", path, headers).join();
  }

  Recorder.Ended ended() throws InterruptedException {
    return heard.awaitEnded(Hop.Kind.ENTRY, 1).get(0);
  }

  @Test
  void aRouteHasItsOwnCapOrTheOneForAllOrNone() {
    assertThat(get("/orders/7").body()).isEqualTo("Budget[PT2S]");
    assertThat(heard.started.get(0).priority()).isEqualTo(Priority.LOW);
    assertThat(get("/card").body()).isEqualTo("Budget[PT0.3S]");
    assertThat(get("/export").body()).isEqualTo("Budget[no deadline]");
  }

  @Test
  void aCallerCanShortenTheBudgetAndNotLiftTheCap() {
    assertThat(get("/card", "x-envoy-expected-rq-timeout-ms", "80").body()).contains("PT0.08S");
    assertThat(get("/card", "grpc-timeout", "1H").body()).contains("PT0.3S");
    assertThat(get("/orders/7", "grpc-timeout", "5m").body()).contains("504", "limit=minimum");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/card", "/nothing", "/functional/nested/7"})
  void askingForAStreamDoesNotLiftTheCap(String path) {
    get(path, "Accept", "text/event-stream");
    assertThat(heard.started.get(0).budget()).contains(Duration.ofMillis(300));
  }

  @Test
  void aFluxThatIsServedAsEventsIsNotCutThoughItsCallsHaveTheCap() throws Exception {
    CompletableFuture<HttpResponse<String>> answer =
        send("GET", "/list-or-events", "Accept", "text/event-stream");
    CompletableFuture<String> late = edge.awaited.poll(20, SECONDS);
    awaitTheHandlersReturn();
    edge.time.advance(Duration.ofMinutes(1));
    late.complete("late");
    assertThat(answer.join().body()).containsPattern("^data: ?4");
    assertThat(ended().hop().budget()).contains(Duration.ofMillis(300));
  }

  /** Waits until the thread that has called a handler has set its answer up. */
  void awaitTheHandlersReturn() throws InterruptedException {}

  @Test
  void aRouteThatIsChosenByTheBodyStillGetsTheBody() {
    assertThat(send(port(), "POST", "/by-body", "hello").join().body()).isEqualTo("hello");
  }

  @Test
  void theEndpointChangesACapAndUndoesIt() {
    String endpoint = "/actuator/deadlinebudget";
    String change = "{\"section\": \"routes\", \"name\": \"GET /card\", \"cap\": \"%s\"}";
    String[] json = {"Content-Type", "application/json"};
    assertThat(send(port(), "POST", endpoint, change.formatted("soon"), json).join())
        .returns(400, HttpResponse::statusCode)
        .matches(refusal -> refusal.body().contains("soon"));
    send(port(), "POST", endpoint, change.formatted("7s"), json).join();
    assertThat(get("/card").body()).isEqualTo("Budget[PT7S]");
    assertThat(get(endpoint).body()).contains("7s");
    send("DELETE", endpoint).join();
    assertThat(get("/card").body()).isEqualTo("Budget[PT0.3S]");
  }

  @Test
  void aCapChangesWhileTheApplicationRuns() {
    DeadlineBudgets budgets = application.getBean(DeadlineBudgets.class);
    budgets.update(BudgetPolicy.parse("{\"entries\": {\"GET /card\": {\"cap\": \"1s\"}}}"));
    assertThat(get("/card").body()).isEqualTo("Budget[PT1S]");
    budgets.update(BudgetPolicy.empty());
    assertThat(get("/card").body()).isEqualTo("Budget[PT0.3S]");
  }

  @ParameterizedTest
  @CsvSource({
    "GET, /orders/7?x=1, 200, GET /orders/{id}",
    "HEAD, /orders/7, 200, GET /orders/{id}",
    "GET, /functional/nested/7, 200, GET /functional/nested/{id}",
    "GET, /nowhere/7, 404, GET /**",
    "INVENTED, /orders/7, 405, OTHER /**"
  })
  void theLabelIsTheHandlersPattern(String method, String path, int status, String label)
      throws Exception {
    assertThat(send(method, path).join().statusCode()).isEqualTo(status);
    assertThat(ended().hop().label()).isEqualTo(label);
    assertThat(ended().outcome().code()).isNotEqualTo(Status.Code.UNKNOWN);
  }

  @Test
  void actuatorHasNoBudget() {
    assertThat(get("/actuator/info", "grpc-timeout", "0m").statusCode()).isEqualTo(200);
    assertThat(heard.started).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/timeout/for-the-error-page",
        "/timeout/as-a-500",
        "/later/for-the-error-page",
        "/later/for-a-catch-all"
      })
  void aTimeoutThatSpringWouldAnswerWith500IsA504(String path) throws Exception {
    HttpResponse<String> answer = get(path);
    assertThat(answer.statusCode()).isEqualTo(504);
    assertThat(answer.body()).startsWith("{\"status\":504").contains("method=query");
    assertThat(ended().outcome().code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(ended().outcome().verdict().map(Verdict::method)).contains("query");
  }

  @ParameterizedTest
  @CsvSource({
    "for-a-fallback, 200",
    "as-a-502, 502",
    "in-a-bug, 500",
    "in-a-bug-for-a-catch-all, 500"
  })
  void anyOtherAnswerStaysTheApplicationsOwn(String wrapped, int status) {
    assertThat(get("/timeout/" + wrapped).statusCode()).isEqualTo(status);
    assertThat(get("/later/" + wrapped).statusCode()).isEqualTo(status);
  }

  @Test
  void a500AfterATimeoutFromWhichTheHandlerRecoveredStays() {
    assertThat(get("/recovered").body()).isEqualTo("out of stock");
  }

  @Test
  void anAsyncHandlerIsAnsweredForAtTheDeadlineAndCancelledAndItsSpanSaysWhy() throws Exception {
    CompletableFuture<HttpResponse<String>> answer = send("GET", "/slow");
    CompletableFuture<String> late = edge.awaited.poll(20, SECONDS);
    edge.time.advance(Duration.ofMillis(300));
    assertThat(answer.join().body()).contains("504", "method=GET /slow limit=cap");
    assertThatThrownBy(() -> late.get(20, SECONDS)).isInstanceOf(CancellationException.class);
    awaitASpanThatBlames("GET /slow");
  }

  /** The observations of earlier tests may stop late, so this skips theirs. */
  void awaitASpanThatBlames(String method) throws InterruptedException {
    String blamed;
    do {
      blamed = edge.blamedInSpans.poll(20, SECONDS);
    } while (blamed != null && !blamed.equals(method));
    assertThat(blamed).isEqualTo(method);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/events", "/watched"})
  void aStreamAndAnObservedRouteOutlastTheCap(String path) throws Exception {
    CompletableFuture<HttpResponse<String>> answer = send("GET", path);
    CompletableFuture<String> late = edge.awaited.poll(20, SECONDS);
    edge.time.advance(Duration.ofMinutes(1));
    late.complete("late");
    assertThat(answer.join().body()).contains("late");
    assertThat(ended().outcome().verdict().isPresent()).isEqualTo(path.equals("/watched"));
  }

  @Test
  void aRequestBeyondTheRoutesLimitGets503() throws Exception {
    CompletableFuture<HttpResponse<String>> first = send("GET", "/one-at-a-time");
    CompletableFuture<String> held = edge.awaited.poll(20, SECONDS);
    assertThat(get("/one-at-a-time").statusCode()).isEqualTo(503);
    assertThat(get("/card").statusCode()).isEqualTo(200);
    held.complete("done");
    assertThat(first.join().body()).isEqualTo("done");
  }
}
