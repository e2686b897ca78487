package io.deadlinebudget.load.contender;

import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.grpc.server.ConcurrencyLimitServerInterceptor;
import com.netflix.concurrency.limits.grpc.server.GrpcServerLimiterBuilder;
import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.policy.Priority;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerBuilder;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.stub.MetadataUtils;
import java.util.Map;

/**
 * Netflix's limiter on the leaf, with nine tenths of its limit kept for critical calls. It passes
 * nothing down a chain, so the clients and relays carry a header for it by hand.
 */
final class NetflixPartitions extends Native {
  private static final double CRITICAL_SHARE = 0.9;
  private static final Metadata.Key<String> HEADER =
      Metadata.Key.of("partition", Metadata.ASCII_STRING_MARSHALLER);
  private static final Context.Key<String> RECEIVED = Context.key("partition");

  private final Place place;
  private final Limit limit;

  NetflixPartitions(Place place, Limit limit) {
    this(place, limit, Configs.usualBalancer(place));
  }

  NetflixPartitions(Place place, Limit limit, Map<String, ?> config) {
    super(config);
    this.place = place;
    this.limit = limit;
  }

  @Override
  public void server(ServerBuilder<?> server) {
    server.intercept(place.isLeaf() ? limiter() : new Receiver());
  }

  @Override
  public ManagedChannel channel(ManagedChannelBuilder<?> channel) {
    return super.channel(channel.intercept(new Labeller()));
  }

  private ServerInterceptor limiter() {
    return ConcurrencyLimitServerInterceptor.newBuilder(
            new GrpcServerLimiterBuilder()
                .limit(limit)
                .partitionByHeader(HEADER)
                .partition(Priority.CRITICAL.name(), CRITICAL_SHARE)
                .partition(Priority.BACKGROUND.name(), 1 - CRITICAL_SHARE)
                .build())
        .build();
  }

  private static final class Receiver implements ServerInterceptor {
    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
        ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
      return Contexts.interceptCall(
          Context.current().withValue(RECEIVED, headers.get(HEADER)), call, headers, next);
    }
  }

  private final class Labeller implements ClientInterceptor {
    @Override
    public <Q, A> ClientCall<Q, A> interceptCall(
        MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
      Flow.Sender sender = place.sender();
      Metadata label = new Metadata();
      label.put(HEADER, sender == null ? RECEIVED.get() : sender.priority().name());
      return MetadataUtils.newAttachHeadersInterceptor(label).interceptCall(method, options, next);
    }
  }
}
