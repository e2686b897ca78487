package io.deadlinebudget.spring.tracing;

import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.EnabledCondition;
import io.grpc.ServerBuilder;
import io.grpc.ServerInterceptor;
import io.micrometer.core.instrument.binder.grpc.GrpcServerObservationContext;
import io.micrometer.core.instrument.binder.grpc.ObservationGrpcServerInterceptor;
import io.micrometer.observation.ObservationFilter;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.grpc.server.GlobalServerInterceptor;
import org.springframework.grpc.server.ServerBuilderCustomizer;

/**
 * Puts each request's budget and verdict on Boot's observation of it.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(
    before = DeadlineBudgetAutoConfiguration.class,
    afterName = {
      "org.springframework.boot.micrometer.observation.autoconfigure.ObservationAutoConfiguration",
      "org.springframework.boot.grpc.server.autoconfigure.GrpcServerObservationAutoConfiguration"
    })
@Conditional(EnabledCondition.class)
@ConditionalOnClass(GrpcServerObservationContext.class)
@ConditionalOnBean(ObservationRegistry.class)
public final class BudgetTracingAutoConfiguration {
  BudgetTracingAutoConfiguration() {}

  @Bean
  ObservationFilter deadlineBudgetObservationFilter() {
    return new BudgetObservationFilter();
  }

  @Bean
  BudgetListener deadlineBudgetTracing(ObservationRegistry registry) {
    return new RecordingListener(registry);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ServerBuilderCustomizer.class)
  @ConditionalOnSingleCandidate(ObservationGrpcServerInterceptor.class)
  static class Servers {
    @Bean
    CallObservationHandler deadlineBudgetObservationHandler() {
      return new CallObservationHandler();
    }

    /** Comes just after the customizer that adds the budget, and so runs outside it. */
    @Bean
    @Order(1)
    <B extends ServerBuilder<B>> ServerBuilderCustomizer<B> deadlineBudgetTracingCustomizer(
        ObservationGrpcServerInterceptor boots) {
      return server -> server.intercept(new RecordingInterceptor(boots));
    }

    /** Boot's test transport skips customizers. Of equal orders, the bean defined first wins. */
    @Bean
    @ConditionalOnClass(
        name =
            "org.springframework.boot.grpc.test.autoconfigure.TestGrpcTransportAutoConfiguration")
    @GlobalServerInterceptor
    @Order(Ordered.HIGHEST_PRECEDENCE)
    ServerInterceptor deadlineBudgetTracingTestInterceptor(ObservationGrpcServerInterceptor boots) {
      return new RecordingInterceptor(boots);
    }
  }
}
