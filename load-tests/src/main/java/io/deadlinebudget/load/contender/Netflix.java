package io.deadlinebudget.load.contender;

import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.grpc.server.ConcurrencyLimitServerInterceptor;
import com.netflix.concurrency.limits.grpc.server.GrpcServerLimiterBuilder;
import com.netflix.concurrency.limits.limit.VegasLimit;
import com.netflix.concurrency.limits.limit.WindowedLimit;
import io.deadlinebudget.load.chain.Contender.Place;
import io.grpc.ServerBuilder;
import io.grpc.ServerInterceptor;

/** Netflix's concurrency limiter, on the leaf. */
public final class Netflix extends Native {
  private final Place place;

  Netflix(Place place) {
    super(place);
    this.place = place;
  }

  /** Returns Vegas over windows. Vegas alone takes the spread of service times for congestion. */
  public static Limit vegas() {
    return WindowedLimit.newBuilder().build(VegasLimit.newDefault());
  }

  public static ServerInterceptor serverInterceptor() {
    return ConcurrencyLimitServerInterceptor.newBuilder(
            new GrpcServerLimiterBuilder().limit(vegas()).build())
        .build();
  }

  @Override
  public void server(ServerBuilder<?> server) {
    if (place.isLeaf()) {
      server.intercept(serverInterceptor());
    }
  }
}
