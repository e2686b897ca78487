package io.deadlinebudget.spring.routes;

import io.deadlinebudget.http.BudgetFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/**
 * Shows the filter each exception before MVC's resolvers make a response of it. It resolves none,
 * so the application's fallbacks still run, and only a 500 is replaced.
 */
final class MvcFailures implements HandlerExceptionResolver, Ordered {
  @Override
  public @Nullable ModelAndView resolveException(
      HttpServletRequest request,
      HttpServletResponse response,
      @Nullable Object handler,
      Exception thrown) {
    BudgetFilter.noteFailure(request, thrown);
    return null;
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }
}
