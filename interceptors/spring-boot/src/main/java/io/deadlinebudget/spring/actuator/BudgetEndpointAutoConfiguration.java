package io.deadlinebudget.spring.actuator;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.check.advice.Advisor;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.expose.EndpointExposure;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Adds the {@code deadlinebudget} endpoint, and the advisor that it shows, once it is exposed.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(after = DeadlineBudgetAutoConfiguration.class)
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
@ConditionalOnBean(PropertyWarnings.class)
@ConditionalOnAvailableEndpoint(BudgetEndpoint.class)
@EnableConfigurationProperties(AdviceProperties.class)
public final class BudgetEndpointAutoConfiguration {
  BudgetEndpointAutoConfiguration() {}

  /** Boot leaves a bean that is null out of the listeners. */
  @Bean
  @ConditionalOnMissingBean
  @Nullable Advisor deadlineBudgetAdvisor(AdviceProperties advice) {
    return advice.enabled() ? new Advisor() : null;
  }

  @Bean
  BudgetEndpoint deadlineBudgetEndpoint(
      DeadlineBudgets budgets, PropertyWarnings warnings, ObjectProvider<Advisor> advisor) {
    return new BudgetEndpoint(budgets, warnings, advisor.getIfUnique());
  }

  @Bean
  UnknownKeys deadlineBudgetUnknownKeys() {
    return new UnknownKeys();
  }

  @Bean
  @ConditionalOnAvailableEndpoint(exposure = EndpointExposure.WEB)
  BudgetWebEndpoint deadlineBudgetWebEndpoint(BudgetEndpoint endpoint) {
    return new BudgetWebEndpoint(endpoint);
  }
}
