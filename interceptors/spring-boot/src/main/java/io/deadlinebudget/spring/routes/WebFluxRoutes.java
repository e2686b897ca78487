package io.deadlinebudget.spring.routes;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.function.server.support.RouterFunctionMapping;
import org.springframework.web.reactive.handler.AbstractUrlHandlerMapping;
import org.springframework.web.reactive.result.method.AbstractHandlerMethodMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks WebFlux's handler mappings for a request's route, ahead of the dispatcher. Thread-safe. */
final class WebFluxRoutes {
  private final ApplicationContext application;
  private final SingletonSupplier<List<HandlerMapping>> mappings;

  /** Only Spring's own mappings are asked. Another, such as a gateway's, may consume the body. */
  WebFluxRoutes(ApplicationContext application) {
    this.application = application;
    this.mappings =
        SingletonSupplier.of(
            () ->
                application
                    .getBeanProvider(HandlerMapping.class)
                    .orderedStream()
                    .filter(
                        mapping ->
                            mapping instanceof AbstractHandlerMethodMapping
                                || mapping instanceof AbstractUrlHandlerMapping
                                || mapping instanceof RouterFunctionMapping)
                    .toList());
  }

  Mono<Route> of(ServerWebExchange exchange) {
    // Actuator's own port is served by a child context, which inherits the application's filters.
    ApplicationContext serving = exchange.getApplicationContext();
    if (serving != null && !serving.equals(application)) {
      return Mono.just(Route.EXEMPT);
    }
    String method = exchange.getRequest().getMethod().name();
    ServerWebExchange probe = new Probe(exchange);
    return Flux.fromIterable(mappings.obtain())
        .concatMap(
            mapping ->
                mapping
                    .getHandler(probe)
                    .map(handler -> Route.of(method, mapping, handler, patternOf(probe))))
        .next()
        .onErrorComplete() // The dispatcher will meet the error too, and answer.
        .switchIfEmpty(Mono.fromSupplier(() -> Route.unmatched(method)));
  }

  private static @Nullable Object patternOf(ServerWebExchange probe) {
    return probe.getAttributes().get(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE);
  }

  /**
   * Keeps what a lookup notes, and its answer to a CORS request, from the real exchange, and leaves
   * the body for the dispatcher.
   */
  private static final class Probe extends ServerWebExchangeDecorator {
    private final Map<String, Object> attributes;
    private final ServerHttpRequest request;
    private final ServerHttpResponse response;

    Probe(ServerWebExchange exchange) {
      super(exchange);
      attributes = new ConcurrentHashMap<>(exchange.getAttributes());
      request =
          new ServerHttpRequestDecorator(exchange.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
              return Flux.error(new IOException("the body can be read only once"));
            }
          };
      response =
          new ServerHttpResponseDecorator(exchange.getResponse()) {
            @Override
            public HttpHeaders getHeaders() {
              return new HttpHeaders();
            }

            @Override
            public boolean setStatusCode(@Nullable HttpStatusCode status) {
              return true;
            }
          };
    }

    @Override
    public Map<String, Object> getAttributes() {
      return attributes;
    }

    @Override
    public ServerHttpRequest getRequest() {
      return request;
    }

    @Override
    public ServerHttpResponse getResponse() {
      return response;
    }
  }
}
