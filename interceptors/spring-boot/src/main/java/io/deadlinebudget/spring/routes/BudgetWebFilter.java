package io.deadlinebudget.spring.routes;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.http.DeadlineHeader;
import io.deadlinebudget.spi.InboundRequest;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.CollectionUtils;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Gives each WebFlux request a budget, as the servlet filter does. Thread-safe. */
final class BudgetWebFilter implements WebFilter, Ordered {
  private final DeadlineBudgets budgets;
  private final List<DeadlineHeader> deadlineHeaders;
  private final WebFluxRoutes routes;

  BudgetWebFilter(
      DeadlineBudgets budgets, List<DeadlineHeader> deadlineHeaders, WebFluxRoutes routes) {
    this.budgets = budgets;
    this.deadlineHeaders = deadlineHeaders;
    this.routes = routes;
  }

  @Override
  public int getOrder() {
    return RoutesAutoConfiguration.FILTER_ORDER;
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
    return routes
        .of(exchange)
        .flatMap(
            route -> {
              String name = route.name();
              if (name == null) {
                return chain.filter(exchange);
              }
              InboundRequest inbound = receive(name, route.streaming(), exchange.getRequest());
              return new WebFluxExchange(inbound, exchange, route.streams()).serve(chain);
            });
  }

  private InboundRequest receive(String route, boolean streaming, ServerHttpRequest request) {
    Duration timeout =
        deadlineHeaders.stream()
            .flatMap(header -> header.parse(last(request, header.headerName())).stream())
            .min(Comparator.naturalOrder())
            .orElse(null);
    InetSocketAddress peer = request.getRemoteAddress();
    return budgets.receive(
        route,
        streaming,
        timeout,
        name -> last(request, name),
        peer == null ? "" : peer.getHostString());
  }

  private static @Nullable String last(ServerHttpRequest request, String name) {
    return CollectionUtils.lastElement(request.getHeaders().get(name));
  }
}
