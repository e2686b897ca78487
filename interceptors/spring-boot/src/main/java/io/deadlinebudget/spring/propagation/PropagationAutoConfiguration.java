package io.deadlinebudget.spring.propagation;

import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.EnabledCondition;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.web.context.reactive.ReactiveWebApplicationContext;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Carries the budget into {@code @Async} methods and Reactor's operators. Both are off until asked
 * for, since work that had no deadline gets one.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(after = DeadlineBudgetAutoConfiguration.class)
@Conditional(EnabledCondition.class)
@EnableConfigurationProperties({
  PropagationAutoConfiguration.AsyncProperties.class,
  PropagationAutoConfiguration.ReactorProperties.class
})
public final class PropagationAutoConfiguration {
  private static final Logger logger =
      Logger.getLogger(PropagationAutoConfiguration.class.getName());

  PropagationAutoConfiguration() {}

  /**
   * @param enabled Whether Async methods that return a future share their caller's budget.
   */
  @ConfigurationProperties("deadline-budget.async")
  record AsyncProperties(@Nullable Boolean enabled) {}

  /**
   * @param enabled Whether Reactor's operators share the budget on any thread. Unless set, it is on
   *     only for WebFlux routes that have budgets.
   */
  @ConfigurationProperties("deadline-budget.reactor")
  record ReactorProperties(@Nullable Boolean enabled) {}

  /** Binds its own switch, because a post-processor is made before any properties bean. */
  @Bean
  static BeanPostProcessor deadlineBudgetAsyncPropagation(Environment environment) {
    return isOn(environment, "deadline-budget.async.enabled")
        ? new AsyncPropagation()
        : new BeanPostProcessor() {};
  }

  @Bean
  @Lazy(false)
  DisposableBean deadlineBudgetReactorPropagation(
      ReactorProperties properties, ApplicationContext application) {
    boolean asked = Boolean.TRUE.equals(properties.enabled());
    boolean implied =
        properties.enabled() == null
            && application instanceof ReactiveWebApplicationContext
            && isOn(application.getEnvironment(), "deadline-budget.http.server.enabled");
    if (!asked && !implied) {
      return () -> {};
    }
    ClassLoader loader = application.getClassLoader();
    if (ClassUtils.isPresent("io.micrometer.context.ContextRegistry", loader)
        && ClassUtils.isPresent("reactor.core.publisher.Hooks", loader)) {
      return ReactorPropagation.start();
    }
    String needs = " needs io.micrometer:context-propagation and Reactor on the class path";
    if (asked) {
      throw new IllegalStateException("deadline-budget.reactor.enabled" + needs);
    }
    logger.warning("Passing a WebFlux route's budget on to its gRPC calls and queries" + needs);
    return () -> {};
  }

  private static boolean isOn(Environment environment, String property) {
    return Binder.get(environment).bind(property, Boolean.class).orElseGet(() -> false);
  }
}
