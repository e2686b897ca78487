package io.deadlinebudget.spring;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.grpc.client.autoconfigure.CompositeChannelFactoryAutoConfiguration;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientAutoConfiguration;
import org.springframework.boot.grpc.server.autoconfigure.GrpcServerAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** Boot's gRPC support and ours. A server, which needs a service bean, binds loopback. */
final class Runners {
  private static final AutoConfigurations SERVER =
      AutoConfigurations.of(GrpcServerAutoConfiguration.class);
  private static final AutoConfigurations CLIENT =
      AutoConfigurations.of(
          GrpcClientAutoConfiguration.class, CompositeChannelFactoryAutoConfiguration.class);

  private Runners() {}

  static ApplicationContextRunner bothStarters() {
    return base().withConfiguration(SERVER).withConfiguration(CLIENT);
  }

  static ApplicationContextRunner serverStarter() {
    return base().withConfiguration(SERVER).withClassLoader(without("client"));
  }

  static ApplicationContextRunner clientStarter() {
    return base().withConfiguration(CLIENT).withClassLoader(without("server"));
  }

  private static ClassLoader without(String side) {
    return new FilteredClassLoader(
        "org.springframework.grpc." + side,
        "org.springframework.boot.grpc." + side,
        "org.springframework.boot.grpc.test");
  }

  private static ApplicationContextRunner base() {
    return new ApplicationContextRunner()
        .withPropertyValues("spring.grpc.server.address=127.0.0.1", "spring.grpc.server.port=0")
        .withConfiguration(
            AutoConfigurations.of(
                SslAutoConfiguration.class,
                DeadlineBudgetAutoConfiguration.class,
                DisabledAutoConfiguration.class));
  }
}
