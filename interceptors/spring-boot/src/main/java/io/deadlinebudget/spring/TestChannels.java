package io.deadlinebudget.spring;

import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import java.time.Duration;
import java.util.Map;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientDefaultServiceConfigCustomizer;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientProperties;
import org.springframework.grpc.client.ChannelBuilderOptions;
import org.springframework.grpc.client.GrpcChannelFactory;
import org.springframework.grpc.client.interceptor.DefaultDeadlineSetupClientInterceptor;

/**
 * Gives the channels of Boot's test transport their default deadline and their service config,
 * which that transport leaves out. A test then has the retries that the application will have.
 */
record TestChannels(
    ObjectProvider<GrpcClientProperties> boot,
    ObjectProvider<GrpcClientDefaultServiceConfigCustomizer> customizers)
    implements BeanPostProcessor {

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!(bean instanceof GrpcChannelFactory factory) || !name.equals("testGrpcChannelFactory")) {
      return bean;
    }
    return new GrpcChannelFactory() {
      @Override
      public boolean supports(String target) {
        return factory.supports(target);
      }

      @Override
      public ManagedChannel createChannel(String target, ChannelBuilderOptions options) {
        return factory.createChannel(target, withProperties(options));
      }
    };
  }

  private <B extends ManagedChannelBuilder<B>> ChannelBuilderOptions withProperties(
      ChannelBuilderOptions options) {
    return options.<B>withCustomizer(
        (target, builder) -> {
          Map<String, GrpcClientProperties.Channel> channels = boot.getObject().getChannel();
          GrpcClientProperties.Channel channel =
              channels.getOrDefault(target, channels.get(ChannelSettings.DEFAULT));
          Duration deadline = channel == null ? null : channel.getDefault().getDeadline();
          if (deadline != null && deadline.toMillis() > 0) {
            builder.intercept(new DefaultDeadlineSetupClientInterceptor(deadline));
          }
          Map<String, Object> serviceConfig = ChannelSettings.serviceConfigOf(channel);
          customizers
              .orderedStream()
              .forEach(customizer -> customizer.customize(target, serviceConfig));
          if (!serviceConfig.isEmpty()) {
            builder.defaultServiceConfig(serviceConfig);
          }
        });
  }
}
