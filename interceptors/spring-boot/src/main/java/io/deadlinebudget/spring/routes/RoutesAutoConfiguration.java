package io.deadlinebudget.spring.routes;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.BudgetsCustomizer;
import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import jakarta.servlet.DispatcherType;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.handler.MappedInterceptor;

/**
 * Gives the requests of Spring MVC or WebFlux their budgets, if {@code
 * deadline-budget.http.server.enabled} is true.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(after = DeadlineBudgetAutoConfiguration.class)
@ConditionalOnBean(PropertyWarnings.class)
@EnableConfigurationProperties({HttpServerProperties.class, RouteProperties.class})
public final class RoutesAutoConfiguration {
  /** Right inside Boot's observation filter, so that its metrics show a 504 or a 503. */
  static final int FILTER_ORDER = Ordered.HIGHEST_PRECEDENCE + 2;

  RoutesAutoConfiguration() {}

  @Bean
  BudgetsCustomizer deadlineBudgetRoutes(
      HttpServerProperties server,
      RouteProperties routes,
      PropertyWarnings warnings,
      Environment environment) {
    boolean admits =
        Binder.get(environment)
            .bind("deadline-budget.admission.enabled", Boolean.class)
            .orElseGet(() -> true);
    BudgetPolicy policy = routes.toPolicy(admits);
    if (server.enabled()) {
      return builder -> builder.settings(policy);
    }
    if (!policy.equals(BudgetPolicy.empty())) {
      warnings.add(RouteProperties.AT, "set deadline-budget.http.server.enabled=true");
    }
    return builder -> {};
  }

  @Bean
  SmartInitializingSingleton deadlineBudgetRoutesCheck(
      HttpServerProperties server,
      RouteProperties routes,
      ApplicationContext application,
      PropertyWarnings warnings) {
    return () -> {
      boolean webFlux = application.containsBean("deadlineBudgetWebFilter");
      if (webFlux && routes.interrupts()) {
        warnings.add(
            RouteProperties.AT.child("interrupt"), "a WebFlux handler is cancelled instead");
      } else if (server.enabled()
          && !webFlux
          && !application.containsBean("deadlineBudgetFilter")) {
        warnings.add(
            new Property(SwitchedOn.PROPERTY),
            "the application serves neither Spring MVC nor WebFlux");
      }
    };
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional(SwitchedOn.class)
  @ConditionalOnClass(DispatcherServlet.class)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  static class Mvc {
    @Bean
    FilterRegistrationBean<MvcBudgetFilter> deadlineBudgetFilter(
        DeadlineBudgets budgets,
        HttpServerProperties server,
        ObjectProvider<org.springframework.web.servlet.HandlerMapping> mappings) {
      FilterRegistrationBean<MvcBudgetFilter> registration =
          new FilterRegistrationBean<>(
              new MvcBudgetFilter(budgets, server.deadlineHeaders(), mappings));
      registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC);
      registration.setOrder(FILTER_ORDER);
      return registration;
    }

    @Bean
    MvcFailures deadlineBudgetFailures() {
      return new MvcFailures();
    }

    @Bean
    MappedInterceptor deadlineBudgetCallables() {
      return new MappedInterceptor(null, new MvcCallables());
    }
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional(SwitchedOn.class)
  @ConditionalOnClass(DispatcherHandler.class)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  static class WebFlux {
    @Bean
    BudgetWebFilter deadlineBudgetWebFilter(
        DeadlineBudgets budgets, HttpServerProperties server, ApplicationContext application) {
      return new BudgetWebFilter(budgets, server.deadlineHeaders(), new WebFluxRoutes(application));
    }

    @Bean
    WebFluxFailures deadlineBudgetWebFailures() {
      return new WebFluxFailures();
    }
  }

  /**
   * Reads the switch as its property does. Boot's own conditions would take "yes" to mean "off".
   */
  static final class SwitchedOn extends SpringBootCondition {
    private static final String PROPERTY = "deadline-budget.http.server.enabled";

    @Override
    public ConditionOutcome getMatchOutcome(
        ConditionContext context, AnnotatedTypeMetadata metadata) {
      boolean on =
          Binder.get(context.getEnvironment()).bind(PROPERTY, Boolean.class).orElseGet(() -> false);
      return new ConditionOutcome(on, PROPERTY + " is " + on);
    }
  }
}
