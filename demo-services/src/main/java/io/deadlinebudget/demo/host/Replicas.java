package io.deadlinebudget.demo.host;

import static java.util.Objects.requireNonNull;

import io.grpc.EquivalentAddressGroup;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.StatusOr;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Channels to a fixed list of addresses. gRPC's name resolver API is experimental. */
public final class Replicas {
  private static final String SCHEME = "replicas";
  private static final NameResolver.Args.Key<List<EquivalentAddressGroup>> ADDRESSES =
      NameResolver.Args.Key.create("addresses");

  static {
    NameResolverRegistry.getDefaultRegistry().register(new Provider());
  }

  private Replicas() {}

  /** Starts on a plaintext channel that takes the addresses in turn, skipping any that are down. */
  public static ManagedChannelBuilder<?> channel(String name, List<InetSocketAddress> addresses) {
    return Grpc.newChannelBuilder(SCHEME + ":///" + name, InsecureChannelCredentials.create())
        .setNameResolverArg(ADDRESSES, addresses.stream().map(EquivalentAddressGroup::new).toList())
        .defaultLoadBalancingPolicy("round_robin");
  }

  private static final class Provider extends NameResolverProvider {
    @Override
    public @Nullable NameResolver newNameResolver(URI target, NameResolver.Args args) {
      return SCHEME.equals(target.getScheme())
          ? new Fixed(target.getPath().substring(1), requireNonNull(args.getArg(ADDRESSES)))
          : null;
    }

    @Override
    public String getDefaultScheme() {
      return SCHEME;
    }

    @Override
    protected boolean isAvailable() {
      return true;
    }

    /** The lowest, so that DNS stays the default. */
    @Override
    protected int priority() {
      return 0;
    }
  }

  private static final class Fixed extends NameResolver {
    private final String authority;
    private final List<EquivalentAddressGroup> addresses;

    Fixed(String authority, List<EquivalentAddressGroup> addresses) {
      this.authority = authority;
      this.addresses = addresses;
    }

    @Override
    public String getServiceAuthority() {
      return authority;
    }

    @Override
    public void start(Listener2 listener) {
      listener.onResult(
          ResolutionResult.newBuilder().setAddressesOrError(StatusOr.fromValue(addresses)).build());
    }

    @Override
    public void shutdown() {}
  }
}
