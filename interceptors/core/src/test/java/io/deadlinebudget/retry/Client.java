package io.deadlinebudget.retry;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Configs;
import io.grpc.ManagedChannelBuilder;

/** The ways to give a channel a service config. A test that takes each shows that they agree. */
enum Client {
  STOCK,
  CONFIGURED,
  WRAPPED;

  /** Returns the builder to go on with. */
  ManagedChannelBuilder<?> setUp(
      ManagedChannelBuilder<?> builder, DeadlineBudgets budgets, String json) {
    return this == STOCK
        ? builder.defaultServiceConfig(Configs.stock(json))
        : setUp(builder, budgets, RetrySettings.of(ServiceConfig.parse(json)));
  }

  /** A stock channel has no use for the settings: it follows its resolver as it is. */
  ManagedChannelBuilder<?> setUp(
      ManagedChannelBuilder<?> builder, DeadlineBudgets budgets, RetrySettings settings) {
    return switch (this) {
      case STOCK -> builder;
      case CONFIGURED -> budgets.configure(builder, settings);
      case WRAPPED -> budgets.wrap(builder, settings);
    };
  }
}
