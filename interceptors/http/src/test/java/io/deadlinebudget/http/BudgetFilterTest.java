package io.deadlinebudget.http;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.Context;
import io.grpc.Status;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

/** Handlers that keep the container's thread until they have answered. */
class BudgetFilterTest extends FilteredTomcat {

  private static Throwable timeout() {
    return catchThrowable(() -> Budget.current().require("query", ofSeconds(5)));
  }

  @Test
  void withNothingConfiguredARequestMayTakeAnyTime() throws Exception {
    policy("{}");
    handler =
        (request, response) -> {
          rig.advance(3_600_000);
          response.getWriter().print(Budget.current() + " " + Context.current().isCancelled());
        };
    assertThat(get("/report").body()).isEqualTo("Budget[no deadline] false");
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.OK);
  }

  @Test
  void theCapBoundsTheCallersHeaderAndAMalformedOneIsAbsent() {
    policy(CAPPED);
    handler = (request, response) -> response.getWriter().print(Budget.current().remaining().get());
    assertThat(get("/", "grpc-timeout", "100m").body()).isEqualTo("PT0.1S");
    for (String value : List.of("99999999H", "-5m", "soon", "999999999999999999999n")) {
      assertThat(get("/", "grpc-timeout", value).body()).isEqualTo("PT0.3S");
    }
    assertThat(get("/", "grpc-timeout", "0m").body()).contains("504", "not started");
  }

  @Test
  void otherHeadersCountOnlyWhenChosenAndThenTheShortest() {
    policy("{}");
    String[] headers = {"x-envoy-expected-rq-timeout-ms", "200", "Expect-Within", "0.15"};
    get("/", headers);
    assertThat(lastHop().budget()).isEmpty();
    filter = new BudgetFilter(budgets, List.of(DeadlineHeader.values()));
    get("/", headers);
    assertThat(lastHop().budget()).contains(ofMillis(150));
  }

  @Test
  void labelsComeFromThePolicyOrTheMappingAndNeverFromTheUrl() {
    policy(
        "{'entries': {'GET /orders/{id}': {'cap': '1s'}, 'GET /orders/new': {}, 'GET /orders/*': {}}}");
    List.of("/orders/7?x=1", "/orders/%37/", "/orders/new", "/orders/7/lines", "/files/a", "/b")
        .forEach(FilteredTomcat::get);
    for (String method : List.of("HEAD", "POST", "INVENTED")) {
      send(request("/orders/7").method(method, HttpRequest.BodyPublishers.noBody())).join();
    }
    budgets.update(BudgetPolicy.parse("{\"entries\": {\"GET /b\": {}}}"));
    get("/b");
    assertThat(rig.heard.started)
        .extracting(Hop::label)
        .containsExactly(
            "GET /orders/{id}",
            "GET /orders/{id}",
            "GET /orders/new",
            "GET /orders/*",
            "GET /files/*",
            "GET /*",
            "GET /orders/{id}",
            "POST /*",
            "OTHER /*",
            "GET /b");
  }

  @Test
  void aWrappedTimeoutReplacesAHalfWrittenAnswerAndKeepsItsOtherHeaders() throws Exception {
    policy(CAPPED);
    handler =
        (request, response) -> {
          response.setHeader("Access-Control-Allow-Origin", "*");
          response.setHeader("Cache-Control", "max-age=3600");
          response.setContentLength(5000);
          response.getWriter().print("half");
          throw new SQLException(timeout());
        };
    HttpResponse<String> answer = get("/");
    assertThat(answer.statusCode()).isEqualTo(504);
    assertThat(answer.body()).startsWith("{").contains("service=edge method=query");
    assertThat(answer.headers().map())
        .containsKeys("Access-Control-Allow-Origin", "deadline-budget-verdict")
        .doesNotContainKey("Cache-Control");
    assertThat(ended(1).outcome().verdict().map(Verdict::method)).contains("query");
  }

  @Test
  void a500ThatAFrameworkMakesOfATimeoutIsA504WithNoNamesAtAnEdge() {
    policy("{'edge': true, 'entries': {'*': {'cap': '300ms'}}}");
    List<Handler> frameworks =
        List.of(
            (request, response) -> response.sendError(500, timeout().getMessage()),
            (request, response) -> response.setStatus(timeout() == null ? 200 : 500),
            (request, response) -> {
              String message = timeout().getMessage();
              response.setStatus(500);
              response.getOutputStream().print(message);
              response.flushBuffer();
            });
    for (Handler framework : frameworks) {
      handler = framework;
      HttpResponse<String> answer = get("/");
      assertThat(answer.statusCode()).isEqualTo(504);
      assertThat(answer.body() + answer.headers()).doesNotContain("query", "verdict");
    }
  }

  @Test
  void aFallbackOrAStatusOfTheHandlersChoiceStays() {
    policy(CAPPED);
    for (int status : new int[] {200, 502}) {
      handler =
          (request, response) -> {
            response.setStatus(timeout() == null ? 0 : status);
            rig.advance(400);
            response.getWriter().print("mine");
          };
      HttpResponse<String> answer = get("/");
      assertThat(answer.statusCode() + answer.body()).isEqualTo(status + "mine");
    }
  }

  @Test
  void anyOtherFailureGetsTheErrorPageAndIsOneRequest() throws Exception {
    policy(CAPPED);
    handler =
        (request, response) -> {
          throw new IllegalStateException("a bug after " + timeout().getClass());
        };
    HttpResponse<String> answer = get("/");
    assertThat(answer.statusCode() + answer.body()).isEqualTo("500error page");
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.UNKNOWN);
    assertThat(rig.heard.started).filteredOn(hop -> hop.kind() == Hop.Kind.ENTRY).hasSize(1);
  }

  @Test
  void aForwardOrASecondRegistrationIsTheSameRequest() {
    policy(CAPPED);
    Filter once = filter;
    filter =
        (request, response, chain) ->
            once.doFilter(request, response, (q, a) -> once.doFilter(q, a, chain));
    handler =
        (request, response) -> {
          if (request.getDispatcherType() == DispatcherType.REQUEST) {
            request.getRequestDispatcher("/view").forward(request, response);
          } else {
            response.getWriter().print(Budget.current());
          }
        };
    assertThat(get("/").body()).isEqualTo("Budget[PT0.3S]");
    assertThat(rig.heard.started).hasSize(1);
  }

  @Test
  void aShedRequestGets503AndItsHandlerNeverRuns() {
    policy(CAPPED);
    CountDownLatch running = new CountDownLatch(1);
    CountDownLatch release = new CountDownLatch(1);
    handler =
        (request, response) -> {
          running.countDown();
          Handlers.await(release);
        };
    CompletableFuture<HttpResponse<String>> first = send(request("/"));
    Handlers.await(running);
    HttpResponse<String> shed = get("/");
    release.countDown();
    assertThat(shed.statusCode()).isEqualTo(503);
    assertThat(shed.body()).contains("limit=overload");
    assertThat(first.join().statusCode()).isEqualTo(200);
  }

  @Test
  void aBlockedHandlerIsInterruptedIfThePolicyAsks() {
    policy("{'entries': {'*': {'cap': '300ms', 'interrupt': true}}}");
    CountDownLatch running = new CountDownLatch(1);
    handler =
        (request, response) -> {
          running.countDown();
          Handlers.await(new CountDownLatch(1));
          throw new IllegalStateException("interrupted");
        };
    CompletableFuture<HttpResponse<String>> answer = send(request("/"));
    Handlers.await(running);
    rig.advance(300);
    assertThat(answer.join().body()).contains("504", "limit=cap");
  }

  @Test
  void aDownloadOutlastsTheCapWholeAndHoldsNoPermit() {
    policy(CAPPED);
    handler =
        (request, response) -> {
          if (request.getServletPath().equals("/files")) {
            response.getOutputStream().write(new byte[100_000]);
            rig.advance(60_000);
            response.getOutputStream().print(get("/").statusCode());
          }
        };
    assertThat(get("/files/big").body()).hasSize(100_003).endsWith("200");
  }

  @Test
  void aTimeoutAfterTheCommitBreaksTheConnectionSoThatNobodyTakesItForWhole() throws Exception {
    policy(CAPPED);
    handler =
        (request, response) -> {
          response.getWriter().print("half");
          response.flushBuffer();
          throw new IllegalStateException(timeout());
        };
    assertThatThrownBy(() -> get("/")).hasCauseInstanceOf(IOException.class);
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
  }

  @Test
  void anObservedRouteAnswersAsItWouldWithoutTheFilter() throws Exception {
    policy("{'entries': {'*': {'cap': '300ms', 'mode': 'observe'}}}");
    assertThat(get("/", "grpc-timeout", "0m").body()).isEqualTo("fine");
    assertThat(ended(1).outcome().verdict()).isPresent();
    handler =
        (request, response) -> {
          throw Status.DEADLINE_EXCEEDED.asException();
        };
    assertThat(get("/").statusCode()).isEqualTo(500);
  }
}
