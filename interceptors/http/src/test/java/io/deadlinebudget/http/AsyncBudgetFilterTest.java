package io.deadlinebudget.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Handlers;
import io.grpc.Context;
import io.grpc.Status;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpUpgradeHandler;
import jakarta.servlet.http.WebConnection;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Handlers that give the container's thread back before they answer. */
class AsyncBudgetFilterTest extends FilteredTomcat {
  private volatile AsyncContext cycle;
  private volatile Context context;

  @BeforeEach
  void capAllRoutes() {
    policy(CAPPED);
  }

  /** Sends a request that goes async, and that {@code resumed} handles if it is dispatched. */
  private CompletableFuture<HttpResponse<String>> park(Handler resumed)
      throws InterruptedException {
    handler =
        (request, response) -> {
          if (request.getDispatcherType() == DispatcherType.REQUEST) {
            cycle = request.startAsync();
            context = Context.current();
          } else {
            resumed.handle(request, response);
          }
        };
    CompletableFuture<HttpResponse<String>> answer = send(request("/"));
    awaitDispatch();
    return answer;
  }

  private CompletableFuture<HttpResponse<String>> park() throws InterruptedException {
    return park((request, response) -> {});
  }

  @Test
  void thePermitIsHeldUntilAnotherThreadCompletesTheRequest() throws Exception {
    CompletableFuture<HttpResponse<String>> answer = park();
    assertThat(get("/").statusCode()).isEqualTo(503);
    cycle.getResponse().getWriter().print("done");
    cycle.complete();
    assertThat(answer.join().body()).isEqualTo("done");
    assertThat(ended(2).outcome().code()).isEqualTo(Status.Code.OK);
  }

  @Test
  void aSilentHandlerIsAnsweredForAtTheDeadlineAndItsLateAnswerIsDropped() throws Exception {
    CompletableFuture<HttpResponse<String>> answer = park();
    cycle.getResponse().getWriter().print("half");
    rig.advance(300);
    assertThat(answer.join().statusCode()).isEqualTo(504);
    assertThat(answer.join().body()).startsWith("{").contains("limit=cap");
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(context.isCancelled()).isTrue();

    cycle.getResponse().setContentType("text/plain");
    cycle.getResponse().getWriter().print("late");
    cycle.complete();
  }

  @Test
  void whoeverWinsARaceWithTheDeadlineGivesOneWholeAnswer() throws Exception {
    for (int round = 1; round <= 100; round++) {
      CompletableFuture<HttpResponse<String>> answer =
          park((request, response) -> response.getWriter().print("-end"));
      CountDownLatch completed = new CountDownLatch(1);
      cycle.addListener(whenComplete(completed));
      ServletResponse response = cycle.getResponse();
      CompletableFuture<Void> deadline = CompletableFuture.runAsync(() -> rig.advance(300));
      // Each round gives the timer a longer lead.
      LockSupport.parkNanos(round * 10_000L);
      response.setContentType("text/plain");
      response.getWriter().print("begin");
      if (round % 2 == 0) {
        response.getWriter().print("-end");
        cycle.complete();
      } else {
        cycle.dispatch();
      }
      deadline.join();
      assertThat(answer.join().statusCode() + answer.join().body())
          .matches("200begin-end|504\\{\"status\":504,[^{]*}");
      Handlers.await(completed);
      forgetDispatches();
    }
  }

  @Test
  void aDeadlineThatComesBeforeTheThreadIsBackIsNotMissed() {
    CountDownLatch completed = new CountDownLatch(1);
    handler =
        (request, response) -> {
          request.startAsync(request, response).addListener(whenComplete(completed));
          rig.advance(300);
        };
    assertThat(get("/").statusCode()).isEqualTo(504);
    Handlers.await(completed);
  }

  @Test
  void anAsyncDispatchHasWhatIsLeftOfTheSameBudget() throws Exception {
    CompletableFuture<HttpResponse<String>> answer =
        park((request, response) -> response.getWriter().print(Budget.current()));
    rig.advance(100);
    cycle.dispatch();
    assertThat(answer.join().body()).isEqualTo("Budget[PT0.2S]");
    assertThat(rig.heard.started).hasSize(1);
  }

  @Test
  void aSecondCycleIsCutToo() throws Exception {
    CompletableFuture<HttpResponse<String>> answer =
        park((request, response) -> request.startAsync());
    cycle.dispatch();
    awaitDispatch();
    rig.advance(300);
    assertThat(answer.join().statusCode()).isEqualTo(504);
  }

  @Test
  void aTimeoutInAnAsyncDispatchIsA504() throws Exception {
    CompletableFuture<HttpResponse<String>> answer =
        park((request, response) -> Budget.current().require("query", ofSeconds(5)));
    cycle.dispatch();
    assertThat(answer.join().body()).contains("504", "method=query");
  }

  @Test
  void aFilterThatIsNotMappedToAsyncDispatchesStillEndsTheRequestAs504() throws Exception {
    handler =
        (request, response) -> {
          if (request.getDispatcherType() == DispatcherType.REQUEST) {
            BudgetFilter.noteFailure(
                request, catchThrowable(() -> Budget.current().require("query", ofSeconds(5))));
            filter = (again, answer, chain) -> chain.doFilter(again, answer);
            request.startAsync(request, response).dispatch();
          } else {
            response.sendError(500);
          }
        };
    assertThat(get("/").statusCode()).isEqualTo(504);
  }

  @Test
  void aTimeoutInATaskOfTheContainerIsA504() throws Exception {
    CompletableFuture<HttpResponse<String>> answer = park();
    cycle.start(() -> Budget.current().require("query", ofSeconds(5)));
    assertThat(answer.join().body()).contains("504", "method=query");
  }

  @Test
  void theContainersOwnTimeoutEndsARequestThatHasNoDeadline() throws Exception {
    policy("{'admission': {'*': {'concurrency': 1}}}");
    handler = (request, response) -> request.startAsync().setTimeout(1);
    assertThat(get("/").statusCode()).isEqualTo(500);
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.UNKNOWN);
  }

  @Test
  void anotherFailureInAnAsyncDispatchGetsTheErrorPage() throws Exception {
    CompletableFuture<HttpResponse<String>> answer =
        park(
            (request, response) -> {
              throw new IllegalStateException("a bug");
            });
    cycle.dispatch();
    assertThat(answer.join().statusCode()).isEqualTo(500);
    assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.UNKNOWN);
  }

  @Test
  void aResponseThatDeclaresEventsIsNotCutAndHoldsNoPermit() throws Exception {
    handler =
        (request, response) -> {
          response.setContentType("text/event-stream");
          cycle = request.startAsync();
        };
    CompletableFuture<HttpResponse<String>> answer = send(request("/"));
    awaitDispatch();
    rig.advance(60_000);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
    cycle.getResponse().getWriter().print("data: 1\n\n");
    cycle.complete();
    assertThat(answer.join().body()).isEqualTo("data: 1\n\n");
  }

  @Test
  void aRouteThatASubclassCallsAStreamHasNoDeadlineAndNoPermit() throws Exception {
    filter =
        new BudgetFilter(budgets) {
          @Override
          protected boolean isStreaming(HttpServletRequest request) {
            return true;
          }
        };
    CompletableFuture<HttpResponse<String>> answer = park();
    rig.advance(60_000);
    assertThat(context.isCancelled()).isFalse();
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
    cycle.complete();
    assertThat(answer.join().statusCode()).isEqualTo(200);
  }

  @Test
  void aCommittedResponseGoesOnPastTheDeadline() throws Exception {
    CompletableFuture<HttpResponse<String>> answer = park();
    cycle.getResponse().getWriter().print("first");
    cycle.getResponse().flushBuffer();
    rig.advance(60_000);
    cycle.getResponse().getWriter().print(" second");
    cycle.complete();
    assertThat(answer.join().body()).isEqualTo("first second");
    assertThat(ended(1).outcome().verdict()).isEmpty();
  }

  @Test
  void anUpgradedConnectionOutlivesItsRequestAndHoldsNoPermit() throws Exception {
    handler =
        (request, response) -> {
          response.setHeader("Upgrade", "websocket");
          response.setHeader("Connection", "upgrade");
          request.upgrade(EchoOnce.class);
        };
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port())) {
      socket.setSoTimeout(20_000);
      String upgrade =
          "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n";
      socket.getOutputStream().write(upgrade.getBytes(US_ASCII));
      BufferedReader lines =
          new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
      assertThat(lines.lines().takeWhile(line -> !line.isEmpty()))
          .first()
          .asString()
          .contains("101");
      assertThat(ended(1).outcome().code()).isEqualTo(Status.Code.OK);
      rig.advance(60_000);
      socket.getOutputStream().write('x');
      assertThat(lines.read()).isEqualTo('x');
    }
  }

  private static AsyncListener whenComplete(CountDownLatch completed) {
    return new AsyncListener() {
      @Override
      public void onComplete(AsyncEvent event) {
        completed.countDown();
      }

      @Override
      public void onTimeout(AsyncEvent event) {}

      @Override
      public void onError(AsyncEvent event) {}

      @Override
      public void onStartAsync(AsyncEvent event) {}
    };
  }

  /** Sends the first byte back. */
  public static final class EchoOnce implements HttpUpgradeHandler {
    @Override
    public void init(WebConnection connection) {
      try {
        connection.getOutputStream().write(connection.getInputStream().read());
        connection.getOutputStream().close();
        connection.getInputStream().close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public void destroy() {}
  }
}
