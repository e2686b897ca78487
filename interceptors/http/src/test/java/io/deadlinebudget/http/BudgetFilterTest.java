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
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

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
            (request, response) -> {
              BudgetFilter.noteFailure(request, timeout());
              response.setStatus(500);
            },
            (request, response) -> {
              String message = timeout().getMessage();
              rig.advance(270);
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
            rig.advance(299);
            response.getWriter().print("mine");
          };
      HttpResponse<String> answer = get("/");
      assertThat(answer.statusCode() + answer.body()).isEqualTo(status + "mine");
    }
  }

  @Test
  void a500AfterATimeoutFromWhichTheHandlerRecoveredStays() {
    policy(CAPPED);
    handler =
        (request, response) -> {
          assertThat(timeout()).isNotNull();
          response.setStatus(500);
          response.getWriter().print("out of stock");
        };
    assertThat(get("/").body()).isEqualTo("out of stock");
    handler = (request, response) -> response.sendError(timeout() == null ? 0 : 500, "a bug");
    assertThat(get("/").statusCode()).isEqualTo(500);
  }

  @Test
  void aHandlersOwn504KeepsItsBodyAndGetsTheVerdict() throws Exception {
    policy(CAPPED);
    handler =
        (request, response) -> {
          response.setStatus(timeout() == null ? 0 : 504);
          response.getWriter().print("mine");
        };
    HttpResponse<String> answer = get("/");
    assertThat(answer.body()).isEqualTo("mine");
    assertThat(answer.headers().map()).containsKey("deadline-budget-verdict");
    assertThat(ended(1).outcome().verdict().map(Verdict::method)).contains("query");
  }

  @Test
  void a500ThatAForwardMakesOfATimeoutIsAWhole504() {
    policy(CAPPED);
    handler =
        (request, response) -> {
          if (request.getDispatcherType() == DispatcherType.REQUEST) {
            BudgetFilter.noteFailure(request, timeout());
            request.getRequestDispatcher("/sorry").forward(request, response);
          } else {
            response.setStatus(500);
            response.setContentLength(5);
            response.getWriter().print("sorry");
          }
        };
    assertThat(get("/").body()).contains("504", "method=query");
  }

  @ParameterizedTest
  @EnumSource
  void aBlockedHandlersCallerIsAnsweredAtTheDeadlineAndCanGoOn(HttpClient.Version version)
      throws Exception {
    policy(CAPPED);
    HttpClient client = HttpClient.newBuilder().version(version).build();
    CountDownLatch running = new CountDownLatch(1);
    CountDownLatch release = new CountDownLatch(1);
    handler =
        (request, response) -> {
          if (request.getDispatcherType() == DispatcherType.REQUEST) {
            response.getWriter().print("half");
            request.getRequestDispatcher("/part").include(request, response);
            response.sendRedirect("/late", 303);
          } else {
            running.countDown();
            Handlers.await(release);
          }
        };
    CompletableFuture<HttpResponse<String>> answer =
        client.sendAsync(request("/").build(), BodyHandlers.ofString());
    Handlers.await(running);
    rig.advance(300);

    assertThat(answer.join().version()).isEqualTo(version);
    assertThat(answer.join().statusCode()).isEqualTo(504);
    assertThat(answer.join().body()).startsWith("{").contains("limit=cap");
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    // The handler still has the permit. On its connection, this request would wait for it.
    assertThat(client.send(request("/").build(), BodyHandlers.ofString()).statusCode())
        .isEqualTo(503);
    release.countDown();
    for (int dispatch = 0; dispatch < 3; dispatch++) {
      awaitDispatch();
    }
  }

  @Test
  void aHandlerThatStreamsUntilItsCallerLeavesIsStoppedAfterThe504() throws Exception {
    policy(CAPPED);
    CompletableFuture<Throwable> stop = new CompletableFuture<>();
    handler =
        (request, response) -> {
          rig.advance(300);
          // An ordinary late result is dropped without an error.
          response.getOutputStream().print("late");
          response.flushBuffer();
          stop.complete(
              catchThrowable(
                  () -> {
                    for (int line = 0; line < 1000; line++) {
                      response.getOutputStream().println(line);
                    }
                  }));
        };
    assertThat(get("/").statusCode()).isEqualTo(504);
    awaitDispatch();
    assertThat(stop.getNow(null)).isInstanceOf(IOException.class).hasMessageContaining("504");
  }

  @Test
  void aRequestWhoseTimeRunsOutJustAfterItsAdmissionIsNotHandled() throws Exception {
    policy(CAPPED);
    Filter budget = filter;
    filter =
        (request, response, chain) ->
            budget.doFilter(
                new HttpServletRequestWrapper((HttpServletRequest) request) {
                  /** The filter asks this between the admission and the handler. */
                  @Override
                  public String getProtocol() {
                    rig.advance(300);
                    return super.getProtocol();
                  }
                },
                response,
                chain);
    CountDownLatch handled = new CountDownLatch(1);
    handler = (request, response) -> handled.countDown();
    assertThat(get("/").statusCode()).isEqualTo(504);
    awaitDispatch();
    assertThat(handled.getCount()).isOne();
  }

  @Test
  void whoeverWinsARaceWithTheDeadlineGivesOneWholeAnswer() throws Exception {
    policy(CAPPED);
    for (int round = 1; round <= 100; round++) {
      long lead = round * 10_000L;
      CountDownLatch running = new CountDownLatch(1);
      handler =
          (request, response) -> {
            running.countDown();
            LockSupport.parkNanos(lead);
            response.setContentType("text/plain");
            response.getWriter().print("begin");
            response.getWriter().print("-end");
          };
      CompletableFuture<HttpResponse<String>> answer = send(request("/"));
      Handlers.await(running);
      rig.advance(300);
      assertThat(answer.join().statusCode() + answer.join().body())
          .matches("200begin-end|504\\{\"status\":504,[^{]*}");
      awaitDispatch();
    }
  }

  @Test
  void aSessionCanBeMadeUntilTheRequestIsAnsweredFor() {
    policy(CAPPED);
    handler = (request, response) -> request.getSession();
    assertThat(get("/").headers().firstValue("Set-Cookie")).isPresent();

    CompletableFuture<Throwable> refusal = new CompletableFuture<>();
    handler =
        (request, response) -> {
          BudgetFilter.noteFailure(request, timeout());
          response.sendError(500);
          refusal.complete(catchThrowable(request::getSession));
        };
    assertThat(get("/").statusCode()).isEqualTo(504);
    assertThat(refusal.join()).hasMessageContaining("answered with 504");
  }

  @Test
  void askingForEventsDoesNotLiftTheCap() {
    policy(CAPPED);
    handler = (request, response) -> response.getWriter().print(Budget.current());
    assertThat(get("/", "Accept", "text/event-stream").body()).isEqualTo("Budget[PT0.3S]");
  }

  @Test
  void aCallToGrpcsOwnServletIsNoRoute() {
    policy(CAPPED);
    assertThat(get("/shop.Store/Get", "grpc-timeout", "0m").statusCode()).isEqualTo(200);
    assertThat(rig.heard.started).isEmpty();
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
  void aShedRequestGets503WithAnEarlierFiltersHeadersAndItsHandlerNeverRuns() {
    policy(CAPPED);
    Filter budget = filter;
    filter =
        (request, response, chain) -> {
          ((HttpServletResponse) response).setHeader("Access-Control-Allow-Origin", "*");
          budget.doFilter(request, response, chain);
        };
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
    assertThat(shed.headers().firstValue("Access-Control-Allow-Origin")).contains("*");
    assertThat(first.join().statusCode()).isEqualTo(200);
  }

  @Test
  void aBlockedHandlerIsInterruptedIfThePolicyAsks() throws Exception {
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
    awaitDispatch();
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
