package io.deadlinebudget.load.contender;

import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.grpc.server.ConcurrencyLimitServerInterceptor;
import com.netflix.concurrency.limits.grpc.server.GrpcServerLimiterBuilder;
import com.netflix.concurrency.limits.limit.VegasLimit;
import com.netflix.concurrency.limits.limit.WindowedLimit;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Contender.Role;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import io.grpc.ServerInterceptor;
import java.util.Map;

/** What people use without the library. */
public final class Peers {
  public static final Contender STOCK =
      new Contender("Stock gRPC", (role, workload) -> Setup.STOCK);

  public static final Contender NATIVE_RETRY =
      new Contender("Native retry, no throttle", (role, workload) -> given(Configs.retries()));

  /** Throttled as in the example in gRFC A6. */
  public static final Contender NATIVE_RETRY_A6 =
      new Contender(
          "Native retry, throttle 10 and 0.1",
          (role, workload) -> given(Configs.throttled(Configs.retries(), 10, 0.1)));

  /** Throttled so that retries go on when a fifth of the calls fail. */
  public static final Contender NATIVE_RETRY_TUNED =
      new Contender(
          "Native retry, throttle 100 and 0.4",
          (role, workload) -> given(Configs.throttled(Configs.retries(), 100, 0.4)));

  public static final Contender NATIVE_HEDGING =
      new Contender(
          "Native hedging, throttled",
          (role, workload) ->
              role == Role.MIDDLE
                  ? given(Configs.throttled(Configs.hedging(), 10, 0.1))
                  : Setup.STOCK);

  public static final Contender NETFLIX =
      new Contender(
          "Netflix concurrency-limits",
          (role, workload) -> role == Role.LEAF ? limited() : Setup.STOCK);

  public static final Contender RESILIENCE4J =
      new Contender("resilience4j", (role, workload) -> new Resilience4j(false));

  public static final Contender RESILIENCE4J_TIMED =
      new Contender("resilience4j, timed retries", (role, workload) -> new Resilience4j(true));

  private Peers() {}

  /** Returns Vegas over windows. Vegas alone takes the spread of service times for congestion. */
  public static Limit netflixLimit() {
    return WindowedLimit.newBuilder().build(VegasLimit.newDefault());
  }

  public static ServerInterceptor netflixServerInterceptor() {
    return ConcurrencyLimitServerInterceptor.newBuilder(
            new GrpcServerLimiterBuilder().limit(netflixLimit()).build())
        .build();
  }

  private static Setup limited() {
    return new Setup() {
      @Override
      public void server(ServerBuilder<?> server) {
        server.intercept(netflixServerInterceptor());
      }
    };
  }

  private static Setup given(Map<String, ?> config) {
    return new Setup() {
      @Override
      public void channel(ManagedChannelBuilder<?> channel) {
        channel.enableRetry().defaultServiceConfig(config);
      }
    };
  }
}
