package io.deadlinebudget.recipes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Rig;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HttpRecipesTest {
  @RegisterExtension final Rig rig = new Rig();
  private final DeadlineBudgets budgets = rig.virtualBudgets("gateway").build();
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final CountDownLatch stalled = new CountDownLatch(1);
  private final CountDownLatch finished = new CountDownLatch(1);
  private HttpServer server;

  @BeforeEach
  void startServer() throws Exception {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setExecutor(threads);
    server.createContext("/fast", exchange -> respond(exchange, 200, "1.08"));
    server.createContext("/silent", exchange -> stall());
    server.createContext(
        "/slow-body",
        exchange -> {
          exchange.sendResponseHeaders(200, 100);
          exchange.getResponseBody().write('1');
          exchange.getResponseBody().flush();
          stall();
        });
    server.start();
    // Leaves an open connection, so that connecting takes nothing from a short budget.
    http.send(HttpRequest.newBuilder(uri("/fast")).build(), BodyHandlers.discarding());
  }

  @AfterEach
  void stopServer() {
    finished.countDown();
    server.stop(0);
    threads.shutdownNow();
  }

  private String fetch(URI uri) {
    Duration cap = ofSeconds(10);
    try (Budget.Scope scope = Budget.current().cap("rates", cap)) {
      Duration forHeaders = scope.budget().timeout("rates", cap).multipliedBy(9).dividedBy(10);
      HttpRequest request = HttpRequest.newBuilder(uri).timeout(forHeaders).build();
      var response = http.sendAsync(request, BodyHandlers.ofString());
      if (scope.isEnforced()) {
        Context.current().addListener(over -> response.cancel(true), Runnable::run);
      }
      try {
        return response.join().body();
      } catch (CompletionException | CancellationException e) {
        if (e.getCause() instanceof HttpTimeoutException timeout) {
          String what = timeout instanceof HttpConnectTimeoutException ? "connection" : "response";
          throw Status.DEADLINE_EXCEEDED.withDescription("no " + what).asRuntimeException();
        }
        throw scope.isOver()
            ? scope.failure()
            : Status.UNAVAILABLE.withCause(e).asRuntimeException();
      }
    }
  }

  @Test
  void aFastServerAnswers() {
    try (Budget.Scope request = budgets.open("request", ofSeconds(30))) {
      assertThat(fetch(uri("/fast"))).isEqualTo("1.08");
    }
  }

  @Test
  void aServerThatNeverAnswersIsAResponseTimeout() {
    try (Budget.Scope request = budgets.open("request", ofMillis(600))) {
      assertThatThrownBy(() -> fetch(uri("/silent"))).hasMessage("DEADLINE_EXCEEDED: no response");
    }
  }

  @Test
  void aServerThatNeverShakesHandsIsAConnectTimeout() throws IOException {
    try (ServerSocket deaf = new ServerSocket(0, 1, server.getAddress().getAddress());
        Budget.Scope request = budgets.open("request", ofMillis(300))) {
      URI secure = URI.create("https://localhost:" + deaf.getLocalPort());

      assertThatThrownBy(() -> fetch(secure)).hasMessage("DEADLINE_EXCEEDED: no connection");
    }
  }

  @Test
  void aSlowBodyEndsWithTheBudget() {
    whenStalled(() -> rig.advance(9000));

    try (Budget.Scope request = budgets.open("request", ofSeconds(10))) {
      Throwable thrown = catchThrowable(() -> fetch(uri("/slow-body")));

      assertThat(Verdict.from(thrown).orElseThrow().method()).isEqualTo("rates");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"/silent", "/slow-body"})
  void aSlowServerIsGivenUpOnInRealTime(String path) {
    Deadline wellBeforeTheCap = Deadline.after(8, SECONDS);

    try (Budget.Scope request = rig.budgets("gateway").build().open("request", ofMillis(200))) {
      assertThatThrownBy(() -> fetch(uri(path))).hasMessageStartingWith("DEADLINE_EXCEEDED");
    }

    assertThat(wellBeforeTheCap.isExpired()).isFalse();
  }

  @Test
  void aCallerThatLeavesEndsTheHttpCall() {
    Context.CancellableContext caller = Context.ROOT.withCancellation();
    whenStalled(caller::close);

    assertThatThrownBy(() -> caller.run(() -> fetch(uri("/silent"))))
        .hasMessage("CANCELLED: the caller has left");
  }

  @Test
  void anHttpEntryOpensABudgetAndAnswers504WhenItRunsOut() throws Exception {
    Store store = new Store(rig, budgets);
    server.createContext(
        "/card",
        exchange -> {
          try (Budget.Scope budget = budgets.open("GET /card", ofMillis(300))) {
            respond(exchange, 200, store.get("card"));
          } catch (StatusRuntimeException e) {
            boolean late = e.getStatus().getCode() == Status.Code.DEADLINE_EXCEEDED;
            respond(exchange, late ? 504 : 502, "Please try again.");
          }
        });
    HttpRequest request = HttpRequest.newBuilder(uri("/card")).build();
    assertThat(http.send(request, BodyHandlers.ofString()).body()).isEqualTo("card");

    store.delay("card", ofSeconds(10));
    CompletableFuture<Void> clock = store.whenWaitingAdvance(270);

    assertThat(http.send(request, BodyHandlers.ofString()).statusCode()).isEqualTo(504);
    clock.join();
    assertThat(store.budgets).containsExactly(ofMillis(270), ofMillis(270));
  }

  private void stall() {
    stalled.countDown();
    Handlers.await(finished);
  }

  private void whenStalled(Runnable event) {
    threads.execute(
        () -> {
          Handlers.await(stalled);
          event.run();
        });
  }

  private URI uri(String path) {
    return URI.create("http://localhost:" + server.getAddress().getPort() + path);
  }

  private static void respond(HttpExchange exchange, int status, String text) throws IOException {
    try (exchange) {
      byte[] body = text.getBytes(UTF_8);
      exchange.sendResponseHeaders(status, body.length);
      exchange.getResponseBody().write(body);
    }
  }
}
