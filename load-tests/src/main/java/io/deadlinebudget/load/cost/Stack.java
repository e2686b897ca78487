package io.deadlinebudget.load.cost;

import com.netflix.concurrency.limits.grpc.client.ConcurrencyLimitClientInterceptor;
import com.netflix.concurrency.limits.grpc.client.GrpcClientLimiterBuilder;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.load.conditions.Policy;
import io.deadlinebudget.load.contender.Configs;
import io.deadlinebudget.load.contender.Netflix;
import io.deadlinebudget.policy.Admission;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;

/**
 * What a call passes through. An in-process channel has no retry machinery until it is asked for,
 * while a Netty channel always has it for transparent retries, so both cases are here.
 */
public enum Stack {
  PLAIN("Plain call with a deadline"),
  DEADLINES("Deadline interceptors, both sides"),
  RETRY_WRAPPER("Retry wrapper, with its client interceptor"),
  NATIVE_RETRY("Native retry"),
  TRANSPARENT_RETRY("Transparent retries only"),
  WRAPPER_AND_TRANSPARENT("Retry wrapper over transparent retries"),
  ADMISSION("Deadline interceptors and adaptive admission"),
  NETFLIX("Netflix concurrency-limits, both sides"),
  RESILIENCE4J("resilience4j retry"),
  DEADLINES_AND_RETRIES("Deadline interceptors and retry wrapper"),
  FIXED_LIMIT("Deadline interceptors and a fixed limit"),
  ROUND_ROBIN("round_robin"),
  STEERING("Steering");

  static final Policy POLICY = Policy.retries(3, 5);

  private final String title;

  Stack(String title) {
    this.title = title;
  }

  public String title() {
    return title;
  }

  void server(ServerBuilder<?> server) {
    switch (this) {
      case DEADLINES, DEADLINES_AND_RETRIES ->
          DeadlineBudgets.builder("server").build().configure(server);
      case ADMISSION -> admit(server, Admission.adaptive());
      case FIXED_LIMIT -> admit(server, Admission.concurrency(1000));
      case NETFLIX -> server.intercept(Netflix.serverInterceptor());
      default -> {}
    }
  }

  private static void admit(ServerBuilder<?> server, Admission admission) {
    DeadlineBudgets.builder("server").admission(admission).build().configure(server);
  }

  ManagedChannel channel(ManagedChannelBuilder<?> channel, DeadlineBudgets client) {
    ServiceConfig retries = ServiceConfig.parse(Configs.of(POLICY));
    ManagedChannelBuilder<?> configured =
        switch (this) {
          case DEADLINES, ADMISSION, FIXED_LIMIT -> client.configure(channel);
          case RETRY_WRAPPER, DEADLINES_AND_RETRIES -> client.wrap(channel, retries);
          case WRAPPER_AND_TRANSPARENT -> client.wrap(channel.enableRetry(), retries);
          case NATIVE_RETRY -> channel.enableRetry().defaultServiceConfig(Configs.of(POLICY));
          case TRANSPARENT_RETRY -> channel.enableRetry();
          case NETFLIX ->
              channel.intercept(
                  new ConcurrencyLimitClientInterceptor(
                      new GrpcClientLimiterBuilder().limit(Netflix.vegas()).build()));
          case ROUND_ROBIN -> channel.defaultServiceConfig(Configs.ROUND_ROBIN);
          case STEERING -> channel.defaultServiceConfig(Configs.STEERING);
          case PLAIN, RESILIENCE4J -> channel;
        };
    return configured.build();
  }
}
