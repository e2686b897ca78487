package io.deadlinebudget.spring;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.micrometer.MicrometerListener;
import io.deadlinebudget.spring.internal.BudgetsCustomizer;
import io.deadlinebudget.spring.internal.EnabledCondition;
import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import io.grpc.ServerBuilder;
import io.grpc.ServerInterceptor;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientDefaultServiceConfigCustomizer;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;
import org.springframework.grpc.client.ClientInterceptorsConfigurer;
import org.springframework.grpc.server.GlobalServerInterceptor;
import org.springframework.grpc.server.ServerBuilderCustomizer;
import org.springframework.grpc.server.exception.GrpcExceptionHandler;

/**
 * Builds a {@link DeadlineBudgets} from the {@code deadline-budget.*} properties, unless the
 * application has its own, and applies it to the gRPC servers and channels that Boot creates.
 * {@code deadline-budget.enabled=false} turns all of it off.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(
    beforeName = {
      "org.springframework.boot.grpc.client.autoconfigure.GrpcClientAutoConfiguration",
      "org.springframework.boot.grpc.server.autoconfigure.GrpcServerAutoConfiguration",
      "org.springframework.boot.grpc.test.autoconfigure.TestGrpcTransportAutoConfiguration"
    },
    afterName =
        "org.springframework.boot.micrometer.metrics.autoconfigure.CompositeMeterRegistryAutoConfiguration")
@Conditional(EnabledCondition.class)
@EnableConfigurationProperties(BudgetProperties.class)
public final class DeadlineBudgetAutoConfiguration {
  DeadlineBudgetAutoConfiguration() {}

  @Bean
  static PropertyBinding deadlineBudgetPropertyBinding(Environment environment) {
    return new PropertyBinding(environment);
  }

  @Bean
  PropertyWarnings deadlineBudgetPropertyWarnings() {
    return new PropertyWarnings();
  }

  @Bean
  PropertyAudit deadlineBudgetPropertyAudit(
      ApplicationContext context, PropertyBinding binding, PropertyWarnings warnings) {
    return new PropertyAudit(context, binding, warnings);
  }

  @Bean
  PolicyFile deadlineBudgetPolicyFile(BudgetProperties properties, PropertyWarnings warnings) {
    return new PolicyFile(properties.policy(), warnings);
  }

  @Bean
  @Lazy(false)
  @ConditionalOnMissingBean
  DeadlineBudgets deadlineBudgets(
      BudgetProperties properties,
      Environment environment,
      PolicyFile file,
      PropertyWarnings warnings,
      ObjectProvider<BudgetsCustomizer> customizers,
      ObjectProvider<BudgetListener> listeners) {
    DeadlineBudgets.Builder builder =
        ServiceSettings.builder(properties, environment.getProperty("spring.application.name", ""));
    customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
    listeners.orderedStream().forEach(builder::addListener);
    DeadlineBudgets budgets = builder.build();
    if (!budgets.policy().overlaidWith(ServiceSettings.hops(properties)).equals(budgets.policy())) {
      warnings.add(Property.ROOT.child("entries"), "where routes sets the same value, routes wins");
    }
    file.applyTo(budgets);
    return budgets;
  }

  /** A nested class is read first, so the bean that it finds is not the one above. */
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnBean(DeadlineBudgets.class)
  static class ApplicationsOwn {
    @Bean
    OwnBudgets deadlineBudgetOwnBudgets(
        ObjectProvider<DeadlineBudgets> beans,
        BudgetProperties properties,
        PolicyFile file,
        PropertyBinding binding,
        PropertyWarnings warnings) {
      return new OwnBudgets(beans, properties, file, binding, warnings);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ServerBuilderCustomizer.class)
  static class Servers {
    /**
     * A builder's interceptor runs outside all interceptor beans, the exception handlers' too. The
     * order leaves room on both sides: what a later customizer adds runs outside the budget.
     */
    @Bean
    @Order(0)
    <B extends ServerBuilder<B>> ServerBuilderCustomizer<B> deadlineBudgetServerCustomizer(
        DeadlineBudgets budgets) {
      return budgets::configure;
    }

    @Bean
    TimeoutMapping deadlineBudgetTimeoutMapping(ObjectProvider<GrpcExceptionHandler> handlers) {
      return new TimeoutMapping(handlers);
    }

    @Bean
    ServedNames deadlineBudgetServedNames(
        ApplicationContext context,
        ObjectProvider<DeadlineBudgets> budgets,
        BudgetProperties properties,
        PropertyWarnings warnings) {
      return new ServedNames(context, budgets, properties.checkNames(), warnings);
    }

    /** Boot's test transport skips customizers. Where both apply, the second pass does nothing. */
    @Bean
    @ConditionalOnClass(
        name =
            "org.springframework.boot.grpc.test.autoconfigure.TestGrpcTransportAutoConfiguration")
    @GlobalServerInterceptor
    @Order(Ordered.HIGHEST_PRECEDENCE)
    ServerInterceptor deadlineBudgetTestInterceptor(DeadlineBudgets budgets) {
      return budgets.serverInterceptor();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass({GrpcClientProperties.class, ClientInterceptorsConfigurer.class})
  @ConditionalOnProperty(name = "spring.grpc.client.enabled", matchIfMissing = true)
  @EnableConfigurationProperties(GrpcClientProperties.class)
  static class Channels {
    @Bean
    ChannelWiring deadlineBudgetChannelWiring(
        ApplicationContext context,
        DeadlineBudgets budgets,
        BudgetProperties properties,
        GrpcClientProperties boot,
        PropertyWarnings warnings) {
      return new ChannelWiring(context, budgets, new ChannelSettings(properties, boot, warnings));
    }

    @Bean
    @ConditionalOnClass(
        name =
            "org.springframework.boot.grpc.test.autoconfigure.TestGrpcTransportAutoConfiguration")
    static TestChannels deadlineBudgetTestChannels(
        ObjectProvider<GrpcClientProperties> boot,
        ObjectProvider<GrpcClientDefaultServiceConfigCustomizer> customizers) {
      return new TestChannels(boot, customizers);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass({MeterRegistry.class, MicrometerListener.class})
  static class Metrics {
    @Bean
    @ConditionalOnSingleCandidate(MeterRegistry.class)
    @ConditionalOnMissingBean(name = "deadlineBudgetMetrics")
    BudgetListener deadlineBudgetMetrics(MeterRegistry registry, BudgetProperties properties) {
      return properties.metrics().compact()
          ? MicrometerListener.createCompact(registry)
          : MicrometerListener.create(registry);
    }
  }
}
