package io.deadlinebudget.spring.clients;

import io.deadlinebudget.http.ClientOptions;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.EnabledCondition;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.restclient.RestClientCustomizer;
import org.springframework.boot.webclient.WebClientCustomizer;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/**
 * Makes the calls of {@code RestClient}, {@code RestTemplate}, {@code WebClient} and HTTP
 * interfaces end with the budget, if {@code deadline-budget.http.client.enabled} is true. It covers
 * the clients that come from Boot's builders, and keeps their settings.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(after = DeadlineBudgetAutoConfiguration.class)
@Conditional(EnabledCondition.class)
@EnableConfigurationProperties(HttpClientProperties.class)
public final class HttpClientsAutoConfiguration {
  HttpClientsAutoConfiguration() {}

  @Bean
  InitializingBean deadlineBudgetHttpClientCheck(
      HttpClientProperties properties, PropertyWarnings warnings, ApplicationContext context) {
    return () -> {
      boolean hasBuilder =
          context.containsBean("deadlineBudgetRestClientCustomizer")
              || context.containsBean("deadlineBudgetWebClientCustomizer");
      if (properties.enabled() && !hasBuilder) {
        warnings.add(
            HttpClientProperties.ROOT.child("enabled"),
            "it needs spring-boot-starter-restclient or spring-boot-starter-webclient");
      } else if (!properties.enabled()
          && (properties.headers() != null || properties.externalHosts() != null)) {
        warnings.add(HttpClientProperties.ROOT, HttpClientProperties.PREFIX + ".enabled is false");
      }
    };
  }

  /** Reads the switch as the properties do. Boot's own condition would take "on" to mean off. */
  static final class SwitchedOn implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return Binder.get(context.getEnvironment())
          .bind(HttpClientProperties.PREFIX + ".enabled", Boolean.class)
          .orElseGet(() -> false);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional({EnabledCondition.class, SwitchedOn.class})
  @ConditionalOnClass(RestClientCustomizer.class)
  static class Blocking {
    /** It is last, so that it wraps a factory that another customizer sets. */
    @Bean
    @Order(Ordered.LOWEST_PRECEDENCE)
    RestClientCustomizer deadlineBudgetRestClientCustomizer(HttpClientProperties properties) {
      ClientOptions options = properties.toOptions();
      return builder -> RestClients.customize(builder, options);
    }

    @Bean
    static BeanPostProcessor deadlineBudgetRestClientBuilders(
        ObjectProvider<HttpClientProperties> properties) {
      return new BeanPostProcessor() {
        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
          return bean instanceof RestClient.Builder builder
              ? RestClients.following(builder, properties.getObject().toOptions())
              : bean;
        }
      };
    }

    @Bean
    @Order(Ordered.LOWEST_PRECEDENCE)
    @SuppressWarnings("removal") // Applications still use RestTemplate.
    org.springframework.boot.restclient.RestTemplateCustomizer deadlineBudgetRestTemplateCustomizer(
        HttpClientProperties properties) {
      ClientOptions options = properties.toOptions();
      return template -> {
        // The getter would return the factory with the template's interceptors round it.
        if (SpringFields.read(template, "requestFactory") instanceof ClientHttpRequestFactory own) {
          template.setRequestFactory(BudgetRequestFactory.wrap(own, options));
        }
        template.getClientHttpRequestInitializers().add(RestClients.CHECK);
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional({EnabledCondition.class, SwitchedOn.class})
  @ConditionalOnClass(WebClientCustomizer.class)
  static class Reactive {
    @Bean
    @Order(Ordered.LOWEST_PRECEDENCE)
    WebClientCustomizer deadlineBudgetWebClientCustomizer(HttpClientProperties properties) {
      BudgetExchangeFilter filter = new BudgetExchangeFilter(properties.toOptions());
      return builder -> builder.filter(filter);
    }
  }
}
