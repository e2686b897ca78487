package io.deadlinebudget.spring;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.spring.internal.DisabledCondition;
import io.grpc.ServerInterceptor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.grpc.server.GlobalServerInterceptor;

/**
 * Under {@code deadline-budget.enabled=false}, lets an application whose code calls the library
 * start, and keeps those calls from cutting anything. An application that has a {@link
 * DeadlineBudgets} bean of its own is left to wire it by hand.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration
@Conditional(DisabledCondition.class)
@ConditionalOnMissingBean(DeadlineBudgets.class)
public final class DisabledAutoConfiguration {
  DisabledAutoConfiguration() {}

  @Bean
  DeadlineBudgets disabledDeadlineBudgets() {
    return DeadlineBudgets.disabled("disabled");
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(GlobalServerInterceptor.class)
  static class Servers {
    /** A handler's scopes cut nothing only if they find a call that is merely observed. */
    @Bean
    @GlobalServerInterceptor
    @Order(Ordered.HIGHEST_PRECEDENCE)
    ServerInterceptor disabledDeadlineBudgetInterceptor(DeadlineBudgets disabledDeadlineBudgets) {
      return disabledDeadlineBudgets.serverInterceptor();
    }
  }
}
