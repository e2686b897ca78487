package io.deadlinebudget.spring.routes;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.spring.propagation.PropagationAutoConfiguration;
import io.grpc.Status;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.http.codec.autoconfigure.CodecsAutoConfiguration;
import org.springframework.boot.reactor.netty.autoconfigure.NettyReactiveWebServerAutoConfiguration;
import org.springframework.boot.reactor.netty.autoconfigure.actuate.web.server.NettyReactiveManagementContextAutoConfiguration;
import org.springframework.boot.webflux.autoconfigure.HttpHandlerAutoConfiguration;
import org.springframework.boot.webflux.autoconfigure.WebFluxAutoConfiguration;
import org.springframework.boot.webflux.autoconfigure.error.ErrorWebFluxAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.reactive.handler.SimpleUrlHandlerMapping;
import org.springframework.web.reactive.socket.WebSocketHandler;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class WebFluxRoutesTest extends RoutesContract {

  @RestController
  @ImportAutoConfiguration({
    PropagationAutoConfiguration.class,
    NettyReactiveWebServerAutoConfiguration.class,
    NettyReactiveManagementContextAutoConfiguration.class,
    HttpHandlerAutoConfiguration.class,
    WebFluxAutoConfiguration.class,
    ErrorWebFluxAutoConfiguration.class,
    CodecsAutoConfiguration.class
  })
  @Import(CatchAll.class)
  static class WebFlux {
    @Bean
    RouterFunction<ServerResponse> functional(Edge edge) {
      return RouterFunctions.route()
          .path("/functional", in -> in.GET("/nested/{id}", request -> ServerResponse.ok().build()))
          .GET(
              "/functional-timeout",
              request -> edge.later("for-a-catch-all").then(ServerResponse.ok().build()))
          .add(
              request ->
                  request.path().equals("/by-body")
                      ? request
                          .bodyToMono(String.class)
                          .map(body -> same -> ServerResponse.ok().bodyValue(body))
                      : Mono.empty())
          .build();
    }

    @Bean
    HandlerMapping sockets() {
      WebSocketHandler budgetForEachMessage =
          session ->
              session.send(
                  session.receive().map(any -> session.textMessage("" + Budget.current())));
      return new SimpleUrlHandlerMapping(Map.of("/socket", budgetForEachMessage), 1);
    }

    @GetMapping("/elsewhere")
    Mono<String> elsewhere() {
      return Mono.just(1).publishOn(Schedulers.parallel()).map(any -> "" + Budget.current());
    }
  }

  @RestControllerAdvice
  static class CatchAll {
    @ExceptionHandler
    ResponseEntity<String> catchAll(UnsupportedOperationException thrown) {
      return ResponseEntity.internalServerError().body("sorry");
    }
  }

  WebFluxRoutesTest() {
    super(WebApplicationType.REACTIVE, WebFlux.class);
  }

  @Test
  void aDeclaredStreamThatAwaitsItsFirstEventOutlastsItsCallersDeadline() throws Exception {
    var answer = send("GET", "/numbers", "x-envoy-expected-rq-timeout-ms", "15000");
    var late = edge.awaited.poll(20, SECONDS);
    edge.time.advance(Duration.ofMinutes(1));
    late.complete("late");
    assertThat(answer.join().body()).containsPattern("^data: ?4");
  }

  @Test
  void theBudgetFollowsTheRequestToAnotherThread() {
    assertThat(get("/elsewhere").body()).isEqualTo("Budget[PT0.3S]");
  }

  @Test
  void aTimeoutThatAFunctionPassesToACatchAllIsA504() {
    assertThat(get("/functional-timeout").body()).contains("504", "method=query");
  }

  @Test
  void aCallerThatLeavesEndsItsRequest() throws Exception {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port())) {
      String request = "GET /one-at-a-time HTTP/1.1\r\nHost: a\r\n\r\n";
      socket.getOutputStream().write(request.getBytes(US_ASCII));
      assertThat(edge.awaited.poll(20, SECONDS)).isNotNull();
    }
    assertThat(ended().outcome().code()).isEqualTo(Status.Code.CANCELLED);
  }

  @Test
  void aWebSocketOutlastsTheCap() throws Exception {
    CompletableFuture<String> reply = new CompletableFuture<>();
    WebSocket.Listener listener =
        new WebSocket.Listener() {
          @Override
          public CompletionStage<?> onText(WebSocket socket, CharSequence text, boolean last) {
            reply.complete(text.toString());
            return null;
          }
        };
    URI uri = URI.create("ws://127.0.0.1:" + port() + "/socket");
    WebSocket socket =
        HttpClient.newHttpClient().newWebSocketBuilder().buildAsync(uri, listener).join();
    edge.time.advance(Duration.ofMinutes(1));
    socket.sendText("budget?", true).join();
    assertThat(reply.get(20, SECONDS)).isEqualTo("Budget[no deadline]");
    socket.abort();
  }
}
