package io.deadlinebudget.spring.routes;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.http.BudgetFilter;
import io.deadlinebudget.http.DeadlineHeader;
import jakarta.servlet.ServletRegistration;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.util.ServletRequestPathUtils;

/**
 * Names each request by the pattern of its MVC handler. It asks the handler mappings ahead of the
 * dispatcher, so that the filters in between are within the budget and its admission. Thread-safe.
 */
final class MvcBudgetFilter extends BudgetFilter {
  private static final String STREAMING = MvcBudgetFilter.class.getName() + ".streaming";

  /** Filters are made before the mappings are. */
  private final SingletonSupplier<List<HandlerMapping>> mappings;

  MvcBudgetFilter(
      DeadlineBudgets budgets,
      List<DeadlineHeader> headers,
      ObjectProvider<HandlerMapping> mappings) {
    super(budgets, headers);
    this.mappings = SingletonSupplier.of(() -> mappings.orderedStream().toList());
  }

  @Override
  protected @Nullable String route(HttpServletRequest request) {
    if (isForAnotherServlet(request)) {
      return super.route(request);
    }
    Route route = lookUp(new Probe(request));
    request.setAttribute(STREAMING, route.streaming());
    return route.name();
  }

  @Override
  protected boolean isStreaming(HttpServletRequest request) {
    return request.getAttribute(STREAMING) instanceof Boolean known
        ? known
        : super.isStreaming(request);
  }

  private static boolean isForAnotherServlet(HttpServletRequest request) {
    ServletRegistration servlet =
        request
            .getServletContext()
            .getServletRegistration(request.getHttpServletMapping().getServletName());
    return servlet != null
        && !"dispatcherServlet".equals(servlet.getName())
        && !DispatcherServlet.class.getName().equals(servlet.getClassName());
  }

  private Route lookUp(HttpServletRequest probe) {
    try {
      ServletRequestPathUtils.parseAndCache(probe);
      for (HandlerMapping mapping : mappings.obtain()) {
        HandlerExecutionChain found = mapping.getHandler(probe);
        if (found != null) {
          Object pattern = probe.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE);
          return Route.of(
              probe.getMethod(), mapping, found.getHandler(), pattern, probe::getHeader);
        }
      }
      return Route.unmatched(probe.getMethod());
    } catch (Exception badRequest) {
      return Route.unmatched(probe.getMethod()); // The dispatcher will meet it too, and answer.
    }
  }

  /** Keeps what a lookup notes on a request from the dispatcher's own lookup. */
  private static final class Probe extends HttpServletRequestWrapper {
    private final Map<String, @Nullable Object> changed = new HashMap<>();

    Probe(HttpServletRequest request) {
      super(request);
    }

    @Override
    public @Nullable Object getAttribute(String name) {
      return changed.containsKey(name) ? changed.get(name) : super.getAttribute(name);
    }

    @Override
    public void setAttribute(String name, @Nullable Object value) {
      changed.put(name, value);
    }

    @Override
    public void removeAttribute(String name) {
      changed.put(name, null);
    }
  }
}
