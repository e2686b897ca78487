package io.deadlinebudget.spring;

import static io.deadlinebudget.spring.PropertyBinding.ROOT;

import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Finds the properties that nothing has read, before the servers start. Boot's own check knows only
 * one properties class at a time, and skips environment variables and system properties.
 */
final class PropertyAudit implements SmartInitializingSingleton {
  /** How Boot reads a variable that begins with DEADLINE_BUDGET_. */
  private static final ConfigurationPropertyName ROOT_WITH_UNDERSCORE =
      ConfigurationPropertyName.of("deadline.budget");

  /** The groups that are read only if their part of Spring is there. */
  private static final List<ConfigurationPropertyName> OPTIONAL_GROUPS =
      Stream.of("http.server", "http.client", "routes", "async", "reactor", "jdbc", "advice")
          .map(ROOT::append)
          .toList();

  private final ApplicationContext context;
  private final PropertyBinding binding;
  private final PropertyWarnings warnings;

  PropertyAudit(ApplicationContext context, PropertyBinding binding, PropertyWarnings warnings) {
    this.context = context;
    this.binding = binding;
    this.warnings = warnings;
  }

  @Override
  public void afterSingletonsInstantiated() {
    bindLazyProperties();
    requireBean("channel", "deadlineBudgetChannelWiring", "Boot's gRPC client is absent or off");
    requireBean("metrics", "deadlineBudgetMetrics", "there is no single MeterRegistry bean");
    for (ConfigurationPropertySource source :
        ConfigurationPropertySources.get(context.getEnvironment())) {
      if (source instanceof IterableConfigurationPropertySource names) {
        names.stream()
            .filter(
                name ->
                    ROOT.isAncestorOf(name)
                        || (isEnvironment(source) && ROOT_WITH_UNDERSCORE.isAncestorOf(name)))
            .map(source::getConfigurationProperty)
            .filter(Objects::nonNull)
            .forEach(property -> check(property, source));
      }
    }
  }

  /** Reports a group of properties if the bean that would use it is missing. */
  private void requireBean(String group, String bean, String reason) {
    if (!context.containsBean(bean)) {
      binding.setUnder(group).forEach(property -> warnings.add(property, reason));
    }
  }

  private void bindLazyProperties() {
    for (String bean : context.getBeanNamesForAnnotation(ConfigurationProperties.class)) {
      ConfigurationProperties annotation =
          context.findAnnotationOnBean(bean, ConfigurationProperties.class);
      if (annotation != null && annotation.prefix().startsWith(Property.ROOT.name())) {
        context.getBean(bean);
      }
    }
  }

  private void check(ConfigurationProperty property, ConfigurationPropertySource source) {
    ConfigurationPropertyName name = property.getName();
    if (binding.wasRead(name) || (isEnvironment(source) && binding.wasRead(property.getOrigin()))) {
      return;
    }
    Property at = new Property(name.toString());
    if (OPTIONAL_GROUPS.stream()
        .anyMatch(group -> group.isAncestorOf(name) && !binding.lookedFor(group))) {
      warnings.add(at, "the part of Spring that it is for is absent or off");
    } else if (isEnvironment(source)) {
      warnings.add(
          at,
          property.getOrigin()
              + " matches no property. A variable cannot spell a key with dots, slashes or"
              + " capitals; give that key a placeholder in YAML, as in cap: ${STORE_CAP:}");
    } else if (new UnboundElementsSourceFilter().apply(source)) {
      throw at.refuse(property.getValue(), "there is no such property");
    } else {
      // As with variables, the whole process shares system properties, so they may be another's.
      warnings.add(at, "there is no such property");
    }
  }

  private static boolean isEnvironment(ConfigurationPropertySource source) {
    return source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
  }
}
