package io.deadlinebudget.spring.routes;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.http.BudgetFilter;
import io.deadlinebudget.http.DeadlineHeader;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletRegistration;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.http.server.PathContainer;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.handler.AbstractUrlHandlerMapping;
import org.springframework.web.util.ServletRequestPathUtils;
import org.springframework.web.util.pattern.PathPattern;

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
    return Boolean.TRUE.equals(request.getAttribute(STREAMING));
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
          return Route.of(
              probe.getMethod(), mapping, found.getHandler(), patternOf(mapping, probe));
        }
      }
      return Route.unmatched(probe.getMethod());
    } catch (Exception badRequest) {
      return Route.unmatched(probe.getMethod()); // The dispatcher will meet it too, and answer.
    }
  }

  /**
   * A mapping by URL, as of static files, tells its pattern only once the handler is about to run.
   */
  private static @Nullable Object patternOf(HandlerMapping mapping, HttpServletRequest probe) {
    if (!(mapping instanceof AbstractUrlHandlerMapping byUrl)) {
      return probe.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE);
    }
    PathContainer path =
        ServletRequestPathUtils.getParsedRequestPath(probe).pathWithinApplication();
    return byUrl.getPathPatternHandlerMap().keySet().stream()
        .filter(pattern -> pattern.matches(path))
        .min(PathPattern.SPECIFICITY_COMPARATOR)
        .orElse(null);
  }

  /**
   * Keeps what a lookup notes from the dispatcher's own lookup, and leaves the body for that one.
   */
  private static final class Probe extends HttpServletRequestWrapper {
    private final Map<String, @Nullable Object> changed = new HashMap<>();

    Probe(HttpServletRequest request) {
      super(request);
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
      throw new IOException("the body can be read only once");
    }

    @Override
    public BufferedReader getReader() throws IOException {
      throw new IOException("the body can be read only once");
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
