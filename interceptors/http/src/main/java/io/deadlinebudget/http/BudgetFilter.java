package io.deadlinebudget.http;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.spi.InboundRequest;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRegistration;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletMapping;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Enumeration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gives each servlet request a budget, from the policy's entry for its route and from its caller's
 * deadline header. With neither, it has no deadline. A timeout is answered with 504 and a shed
 * request with 503, unless the response is committed. The 504 leaves at the deadline, even if the
 * handler is still blocked.
 *
 * <p>Map it to the {@code REQUEST} and {@code ASYNC} dispatches, and mark it as supporting async.
 * Put it before the filters that wrap the response, since a timer's thread may write the 504.
 * Override {@link #route} and {@link #isStreaming} where a framework knows its routes better.
 * Thread-safe.
 */
public class BudgetFilter implements Filter {
  private static final String EXCHANGE = ServletExchange.class.getName();

  private final DeadlineBudgets budgets;
  private final List<DeadlineHeader> deadlineHeaders;
  private final RouteNames names = new RouteNames();

  /** Makes a filter that reads the caller's deadline from {@code grpc-timeout}. */
  public BudgetFilter(DeadlineBudgets budgets) {
    this(budgets, List.of(DeadlineHeader.GRPC_TIMEOUT));
  }

  /** Makes a filter that reads these headers, if any. The shortest of their timeouts counts. */
  public BudgetFilter(DeadlineBudgets budgets, Collection<DeadlineHeader> deadlineHeaders) {
    this.budgets = Objects.requireNonNull(budgets, "budgets");
    this.deadlineHeaders = List.copyOf(deadlineHeaders);
  }

  /**
   * Tells the filter of an exception that a framework is about to turn into a response. Without
   * that, a 500 becomes a 504 only if the request's time is spent, or {@code sendError} quotes a
   * timeout.
   */
  public static void noteFailure(ServletRequest request, Throwable failure) {
    if (request.getAttribute(EXCHANGE) instanceof ServletExchange exchange) {
      exchange.noteFailure(failure);
    }
  }

  @Override
  public final void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    if (!(request instanceof HttpServletRequest http
        && response instanceof HttpServletResponse answer)) {
      chain.doFilter(request, response);
      return;
    }
    ServletExchange exchange = (ServletExchange) request.getAttribute(EXCHANGE);
    DispatcherType type = request.getDispatcherType();
    String route = exchange == null && type == DispatcherType.REQUEST ? route(http) : null;
    if (route != null) {
      boolean streaming = isStreaming(http);
      ServletExchange begun =
          new ServletExchange(receive(route, streaming, http), streaming, http, answer);
      request.setAttribute(EXCHANGE, begun);
      begun.start(http, chain);
    } else if (exchange != null && type == DispatcherType.ASYNC) {
      exchange.dispatch(http, answer, chain);
    } else {
      // A forward is within the budget already, and an error page must render when it is spent.
      chain.doFilter(request, response);
    }
  }

  /**
   * Returns the name of a request's route, such as {@code GET /orders/{id}}, or null to leave the
   * request alone. It becomes a label in metrics, so it must never be made from the URL.
   *
   * <p>By default it is the most specific name under the policy's {@code entries} or {@code
   * admission} that matches the method and the path, and else has the servlet's own mapping. In
   * such a name, <code>{id}</code> matches one segment, and {@code /*} at the end matches any rest.
   * Calls to gRPC's own servlet are left alone, since the server's interceptor has them.
   */
  protected @Nullable String route(HttpServletRequest request) {
    HttpServletMapping mapping = request.getHttpServletMapping();
    ServletRegistration servlet =
        request.getServletContext().getServletRegistration(mapping.getServletName());
    if (servlet != null && String.valueOf(servlet.getClassName()).startsWith("io.grpc.servlet.")) {
      return null;
    }
    String path = request.getServletPath() + Objects.requireNonNullElse(request.getPathInfo(), "");
    return names.of(request.getMethod(), path, mapping.getPattern(), budgets.policy());
  }

  /**
   * Returns whether the response is meant to last, so that the cap for all routes does not apply.
   * By default none is. Decide by the route and not by a header, or any caller could lift the cap.
   */
  protected boolean isStreaming(HttpServletRequest request) {
    return false;
  }

  private InboundRequest receive(String route, boolean streaming, HttpServletRequest request) {
    Duration timeout =
        deadlineHeaders.stream()
            .flatMap(header -> header.parse(last(request, header.headerName())).stream())
            .min(Comparator.naturalOrder())
            .orElse(null);
    return budgets.receive(
        route,
        streaming,
        timeout,
        name -> last(request, name),
        String.valueOf(request.getRemoteAddr()));
  }

  /** Of repeated headers the last one counts, as it does in gRPC. */
  private static @Nullable String last(HttpServletRequest request, String name) {
    Enumeration<String> sent = request.getHeaders(name);
    List<String> values = sent == null ? List.of() : Collections.list(sent);
    return values.isEmpty() ? null : values.get(values.size() - 1);
  }
}
