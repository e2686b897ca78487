package io.deadlinebudget.spring.jdbc;

import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/**
 * Replaces the pool in each data source bean. It reaches beneath Spring's lazy and
 * transaction-aware proxies, because only the pool itself waits for a connection.
 */
final class PoolReplacer implements BeanPostProcessor, Ordered {
  private final UnaryOperator<DataSource> replacement;

  PoolReplacer(UnaryOperator<DataSource> replacement) {
    this.replacement = replacement;
  }

  /** Comes before the post-processors that add proxies, such as Boot's for lazy connections. */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    return bean instanceof DataSource source ? replaceIn(source) : bean;
  }

  private DataSource replaceIn(DataSource source) {
    if (source instanceof DelegatingDataSource proxy && proxy.getTargetDataSource() != null) {
      proxy.setTargetDataSource(replaceIn(proxy.getTargetDataSource()));
      return proxy;
    }
    return replacement.apply(source);
  }
}
