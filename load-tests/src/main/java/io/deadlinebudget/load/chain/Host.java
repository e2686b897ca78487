package io.deadlinebudget.load.chain;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.Channel;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import io.grpc.netty.shaded.io.netty.channel.ServerChannel;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerSocketChannel;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/**
 * A server on a loopback port, which can lose its connections and be restarted. One thread at a
 * time may call it.
 */
final class Host {
  private final Consumer<ServerBuilder<?>> wiring;
  private final Queue<Channel> connections = new ConcurrentLinkedQueue<>();
  private volatile Channel listener;
  private Server server;
  private final int port;

  /** Starts a server. {@code wiring} is called again for each restart. */
  @SuppressWarnings("NullAway") // Starting a server opens its listener.
  Host(Consumer<ServerBuilder<?>> wiring) throws IOException {
    this.wiring = wiring;
    this.server = start(0);
    this.port = server.getPort();
  }

  int port() {
    return port;
  }

  /** Closes each socket from below its HTTP/2 handler, so that no GOAWAY or reset goes out. */
  void cutConnections() {
    for (Channel connection; (connection = connections.poll()) != null; ) {
      ChannelHandlerContext first = connection.pipeline().firstContext();
      if (first != null) {
        var unused = first.close().syncUninterruptibly();
      }
    }
  }

  /** Goes away as a killed process does. */
  void crash() {
    Future<?> unused = listener.close().syncUninterruptibly();
    cutConnections();
    server.shutdownNow();
    // The JDK frees the port only at the event loop's next select, which a timer has to wait for.
    unused = listener.eventLoop().schedule(() -> {}, 1, MILLISECONDS).syncUninterruptibly();
  }

  void restart() throws IOException {
    server = start(port);
  }

  void stop() throws InterruptedException {
    server.shutdownNow().awaitTermination(Chain.PATIENCE_SECONDS, SECONDS);
  }

  private Server start(int on) throws IOException {
    NettyServerBuilder builder =
        NettyServerBuilder.forAddress(Loopback.address(on))
            .bossEventLoopGroup(Loopback.SERVER_LOOPS)
            .workerEventLoopGroup(Loopback.SERVER_LOOPS)
            .channelFactory(this::openListener);
    wiring.accept(builder);
    return builder.build().start();
  }

  private ServerChannel openListener() {
    ServerChannel opened = new NioServerSocketChannel();
    opened
        .pipeline()
        .addLast(
            new ChannelInboundHandlerAdapter() {
              @Override
              public void channelRead(ChannelHandlerContext context, Object accepted) {
                connections.add((Channel) accepted);
                context.fireChannelRead(accepted);
              }
            });
    listener = opened;
    return opened;
  }
}
