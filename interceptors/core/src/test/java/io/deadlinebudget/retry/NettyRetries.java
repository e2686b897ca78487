package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientStreamTracer;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A scripted stock server on Netty, and clients with the default retry budget, in real time. */
abstract class NettyRetries {
  static final Status DB_DOWN = Status.UNAVAILABLE.withDescription("db down");
  static final String ROUND_ROBIN = ",'loadBalancingConfig':[{'round_robin':{}}]";

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final Server server = serve(store);
  final DeadlineBudgets budgets = rig.budgets("orders").build();

  static String retrying(int attempts, long backoffMillis) {
    return Configs.forAll(Configs.retryPolicy(attempts, backoffMillis, ""), "");
  }

  static CallOptions within(long millis) {
    return CallOptions.DEFAULT.withDeadlineAfter(millis, TimeUnit.MILLISECONDS);
  }

  static Reply get(Channel channel) {
    return Reply.get(channel, CallOptions.DEFAULT);
  }

  static List<Reply> getMany(Channel channel, CallOptions options, int calls) {
    return Stream.generate(() -> Reply.get(channel, options)).limit(calls).toList();
  }

  /** Returns options that count {@code closed} down whenever an attempt's stream closes. */
  static CallOptions countingCloses(CountDownLatch closed) {
    return CallOptions.DEFAULT.withStreamTracerFactory(
        new ClientStreamTracer.Factory() {
          @Override
          public ClientStreamTracer newClientStreamTracer(
              ClientStreamTracer.StreamInfo info, Metadata headers) {
            return new ClientStreamTracer() {
              @Override
              public void streamClosed(Status status) {
                closed.countDown();
              }
            };
          }
        });
  }

  static ManagedChannelBuilder<?> to(SocketAddress address) {
    return NettyChannelBuilder.forAddress(address).usePlaintext();
  }

  static ManagedChannelBuilder<?> toResolver() {
    return NettyChannelBuilder.forTarget(PushingResolver.TARGET).usePlaintext();
  }

  ManagedChannelBuilder<?> toServer() {
    return to(server.getListenSockets().get(0));
  }

  final Server serve(Backend backend) {
    return rig.server(Transport.NETTY, builder -> {}, backend.service());
  }

  Relay relay() {
    Relay relay = new Relay(server);
    rig.afterwards(relay::down);
    return relay;
  }

  ManagedChannel open(ManagedChannelBuilder<?> builder) {
    return rig.open(builder, unchanged -> {});
  }

  ManagedChannel open(Client client, ManagedChannelBuilder<?> builder, String json) {
    return open(client.setUp(builder, budgets, json));
  }

  /** Has the store fail so many attempts from now on, and answer the rest. */
  void failNext(int attempts) {
    AtomicInteger left = new AtomicInteger(attempts);
    store.script =
        call -> {
          if (left.getAndDecrement() > 0) {
            call.fail(DB_DOWN);
          } else {
            call.succeed();
          }
        };
  }

  /** Makes a call that succeeds, and forgets it. */
  void warmUp(Channel channel) {
    failNext(0);
    assertThat(get(channel).code()).isEqualTo(Code.OK);
    store.calls.clear();
  }

  int attemptsOnADeadStore(Channel channel) {
    store.calls.clear();
    failNext(Integer.MAX_VALUE);
    assertThat(get(channel).code()).isEqualTo(Code.UNAVAILABLE);
    return store.calls.size();
  }
}
