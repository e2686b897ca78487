package io.deadlinebudget.load.cost;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.load.chain.Loopback;
import io.deadlinebudget.load.chain.Wire;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import io.grpc.stub.ServerCalls.UnaryMethod;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** One server and its channels, all on direct executors. Any thread may make calls. */
final class Link implements AutoCloseable {
  static final UnaryMethod<Integer, Integer> ECHO =
      (request, response) -> {
        response.onNext(request);
        response.onCompleted();
      };

  private final List<MethodDescriptor<Integer, Integer>> methods;
  private final Server server;
  private final List<ManagedChannel> channels = new ArrayList<>();

  private Link(
      Stack stack,
      ServerBuilder<?> builder,
      Function<Server, ManagedChannelBuilder<?>> dial,
      int methodCount,
      int channelCount,
      UnaryMethod<Integer, Integer> handler)
      throws IOException {
    methods = Wire.methods(methodCount);
    stack.server(builder);
    server = builder.directExecutor().addService(Wire.service(methods, handler)).build().start();
    DeadlineBudgets client = DeadlineBudgets.builder("client").build();
    for (int i = 0; i < channelCount; i++) {
      channels.add(stack.channel(dial.apply(server).directExecutor(), client));
    }
  }

  static Link inProcess(
      Stack stack, int methods, int channels, UnaryMethod<Integer, Integer> handler)
      throws IOException {
    String name = InProcessServerBuilder.generateName();
    return new Link(
        stack,
        InProcessServerBuilder.forName(name),
        server -> InProcessChannelBuilder.forName(name),
        methods,
        channels,
        handler);
  }

  /** The server listens on a port for each replica, so the channel has a connection to each. */
  static Link netty(Stack stack, int replicas, EventLoopGroup serverLoop, EventLoopGroup clientLoop)
      throws IOException {
    NettyServerBuilder builder = NettyServerBuilder.forAddress(Loopback.address(0));
    for (int replica = 1; replica < replicas; replica++) {
      builder.addListenAddress(Loopback.address(0));
    }
    return new Link(
        stack,
        builder
            .channelType(NioServerSocketChannel.class)
            .bossEventLoopGroup(serverLoop)
            .workerEventLoopGroup(serverLoop),
        server ->
            Loopback.channelTo(
                    server.getListenSockets().stream()
                        .mapToInt(socket -> ((InetSocketAddress) socket).getPort()))
                .channelType(NioSocketChannel.class)
                .eventLoopGroup(clientLoop),
        1,
        1,
        ECHO);
  }

  /** Returns a call with a deadline. Successive turns go through every channel and method. */
  ClientCall<Integer, Integer> newCall(int turn) {
    return channels
        .get(turn % channels.size())
        .newCall(
            methods.get(turn / channels.size() % methods.size()),
            CallOptions.DEFAULT.withDeadlineAfter(20, SECONDS));
  }

  @Override
  public void close() {
    channels.forEach(ManagedChannel::shutdownNow);
    server.shutdownNow();
  }
}
