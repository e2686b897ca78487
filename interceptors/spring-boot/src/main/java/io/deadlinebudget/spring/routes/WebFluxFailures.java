package io.deadlinebudget.spring.routes;

import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.HandlerResultHandler;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Notes each error before the application's exception handlers make a response of it. WebFlux has
 * no hook for that. So this is an adapter that supports no handler, which is shown the errors of
 * functional endpoints, and a result handler that supports no result, which is shown what a
 * controller returns. Neither sees what a controller's method throws before it returns.
 */
final class WebFluxFailures
    implements HandlerAdapter, DispatchExceptionHandler, HandlerResultHandler, Ordered {
  private static final String NOTED = WebFluxFailures.class.getName();

  static @Nullable Throwable notedOn(ServerWebExchange exchange) {
    return exchange.getAttribute(NOTED);
  }

  @Override
  public Mono<HandlerResult> handleError(ServerWebExchange exchange, Throwable thrown) {
    exchange.getAttributes().put(NOTED, thrown);
    return Mono.error(thrown);
  }

  @Override
  public boolean supports(HandlerResult result) {
    DispatchExceptionHandler applications = result.getExceptionHandler();
    if (applications != null) {
      result.setExceptionHandler(
          (exchange, thrown) -> {
            exchange.getAttributes().put(NOTED, thrown);
            return applications.handleError(exchange, thrown);
          });
    }
    return false;
  }

  @Override
  public boolean supports(Object handler) {
    return false;
  }

  @Override
  public Mono<HandlerResult> handle(ServerWebExchange exchange, Object handler) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Mono<Void> handleResult(ServerWebExchange exchange, HandlerResult result) {
    throw new UnsupportedOperationException();
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }
}
