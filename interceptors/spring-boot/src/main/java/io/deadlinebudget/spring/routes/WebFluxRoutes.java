package io.deadlinebudget.spring.routes;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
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
  private final SingletonSupplier<List<HandlerMapping>> mappings;

  /** Only Spring's own mappings are asked. Another, such as a gateway's, may consume the body. */
  WebFluxRoutes(ObjectProvider<HandlerMapping> mappings) {
    this.mappings =
        SingletonSupplier.of(
            () ->
                mappings
                    .orderedStream()
                    .filter(
                        mapping ->
                            mapping instanceof AbstractHandlerMethodMapping
                                || mapping instanceof AbstractUrlHandlerMapping
                                || mapping instanceof RouterFunctionMapping)
                    .toList());
  }

  Mono<Route> of(ServerWebExchange exchange) {
    String method = exchange.getRequest().getMethod().name();
    HttpHeaders headers = exchange.getRequest().getHeaders();
    ServerWebExchange probe = new Probe(exchange);
    return Flux.fromIterable(mappings.obtain())
        .concatMap(
            mapping ->
                mapping
                    .getHandler(probe)
                    .map(
                        handler ->
                            Route.of(
                                method, mapping, handler, patternOf(probe), headers::getFirst)))
        .next()
        .onErrorComplete() // The dispatcher will meet the error too, and answer.
        .switchIfEmpty(Mono.fromSupplier(() -> Route.unmatched(method)));
  }

  private static @Nullable Object patternOf(ServerWebExchange probe) {
    return probe.getAttributes().get(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE);
  }

  /** Keeps what a lookup notes, and its answer to a CORS request, from the real exchange. */
  private static final class Probe extends ServerWebExchangeDecorator {
    private final Map<String, Object> attributes;
    private final ServerHttpResponse response;

    Probe(ServerWebExchange exchange) {
      super(exchange);
      attributes = new ConcurrentHashMap<>(exchange.getAttributes());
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
    public ServerHttpResponse getResponse() {
      return response;
    }
  }
}
