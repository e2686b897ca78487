package io.deadlinebudget.spring.jdbc;

import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.DisabledAutoConfiguration;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import javax.sql.DataSource;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/**
 * Bounds every data source bean by the budget, if {@code deadline-budget.jdbc.enabled} is set.
 *
 * <p>Only the name of this class is public API, for ordering and exclusion.
 */
@AutoConfiguration(after = {DeadlineBudgetAutoConfiguration.class, DisabledAutoConfiguration.class})
@ConditionalOnClass({DelegatingDataSource.class, BudgetDataSource.class})
public final class BudgetJdbcAutoConfiguration {
  BudgetJdbcAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnBean(PropertyWarnings.class)
  @EnableConfigurationProperties(JdbcProperties.class)
  static class Enabled {
    /** A post-processor is made before the properties can be bound, so it asks for them later. */
    @Bean
    static PoolReplacer deadlineBudgetPoolWrapper(ObjectProvider<JdbcProperties> properties) {
      return new PoolReplacer(
          pool -> {
            JdbcProperties set = properties.getObject();
            return set.enabled() && !BoundedPool.isBounded(pool)
                ? BoundedPool.of(pool, set.wrap(pool))
                : pool;
          });
    }

    @Bean
    SmartInitializingSingleton deadlineBudgetJdbcCheck(
        JdbcProperties set, ListableBeanFactory beans, PropertyWarnings warnings) {
      return () -> {
        if (!set.enabled() && set.hasSettings()) {
          warnings.add(
              JdbcProperties.AT, JdbcProperties.AT.child("enabled").name() + " is not true");
        } else if (set.enabled() && beans.getBeanNamesForType(DataSource.class).length == 0) {
          warnings.add(JdbcProperties.AT, "there is no DataSource bean");
        } else if (set.enabled()) {
          beans
              .getBeansOfType(DataSource.class, false, false)
              .forEach(
                  (name, source) -> {
                    if (source instanceof BudgetDataSource) {
                      warnings.add(
                          JdbcProperties.AT,
                          "the bean "
                              + name
                              + " is wrapped by hand; remove that wrapper, or its statements may count twice");
                    }
                  });
        }
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnBean(name = "disabledDeadlineBudgets")
  static class Disabled {
    /** The application's own wrappers would go on cutting, so they are taken off. */
    @Bean
    static PoolReplacer deadlineBudgetPoolUnwrapper() {
      return new PoolReplacer(
          pool -> pool instanceof BudgetDataSource wrapper ? wrapper.pool() : pool);
    }
  }
}
