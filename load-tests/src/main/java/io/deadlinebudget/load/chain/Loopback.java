package io.deadlinebudget.load.chain;

import static java.util.stream.Collectors.joining;

import io.grpc.EquivalentAddressGroup;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.StatusOr;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes channels to several replicas on this machine. Their ports are the target's path. */
public final class Loopback extends NameResolverProvider {
  /**
   * All runs share these. They have one thread for each core between them, since gRPC's default of
   * four made the generator later.
   */
  static final EventLoopGroup SERVER_LOOPS = loops("server-loop");

  static final EventLoopGroup CLIENT_LOOPS = loops("client-loop");

  private static final String SCHEME = "loopback";

  static {
    NameResolverRegistry.getDefaultRegistry().register(new Loopback());
  }

  private Loopback() {}

  public static InetSocketAddress address(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  public static NettyChannelBuilder channelTo(IntStream ports) {
    String path = ports.mapToObj(Integer::toString).collect(joining(","));
    return NettyChannelBuilder.forTarget(SCHEME + ":///" + path).usePlaintext();
  }

  private static EventLoopGroup loops(String name) {
    int threads = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    return new MultiThreadIoEventLoopGroup(
        threads, new DefaultThreadFactory(name, true), NioIoHandler.newFactory());
  }

  @Override
  public @Nullable NameResolver newNameResolver(URI target, NameResolver.Args args) {
    if (!SCHEME.equals(target.getScheme())) {
      return null;
    }
    List<EquivalentAddressGroup> replicas =
        Arrays.stream(target.getPath().substring(1).split(","))
            .map(port -> new EquivalentAddressGroup(address(Integer.parseInt(port))))
            .toList();
    return new NameResolver() {
      @Override
      public String getServiceAuthority() {
        return "localhost";
      }

      @Override
      public void start(Listener2 listener) {
        listener.onResult(
            ResolutionResult.newBuilder()
                .setAddressesOrError(StatusOr.fromValue(replicas))
                .build());
      }

      @Override
      public void shutdown() {}
    };
  }

  @Override
  public String getDefaultScheme() {
    return SCHEME;
  }

  @Override
  protected boolean isAvailable() {
    return true;
  }

  /** The lowest, so that it never becomes the default for a target without a scheme. */
  @Override
  protected int priority() {
    return 0;
  }
}
