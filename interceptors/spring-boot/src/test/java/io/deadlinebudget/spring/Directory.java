package io.deadlinebudget.spring;

import io.grpc.EquivalentAddressGroup;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.StatusOr;
import java.net.SocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Map;

/** Resolves every target of the scheme {@code directory} to one address and one service config. */
final class Directory extends NameResolverProvider {
  private final SocketAddress address;
  private final Map<String, ?> config;

  Directory(SocketAddress address, Map<String, ?> config) {
    this.address = address;
    this.config = config;
  }

  @Override
  public NameResolver newNameResolver(URI target, NameResolver.Args args) {
    return new NameResolver() {
      @Override
      public void start(Listener2 channel) {
        channel.onResult(
            ResolutionResult.newBuilder()
                .setAddressesOrError(
                    StatusOr.fromValue(List.of(new EquivalentAddressGroup(address))))
                .setServiceConfig(args.getServiceConfigParser().parseServiceConfig(config))
                .build());
      }

      @Override
      public String getServiceAuthority() {
        return "store";
      }

      @Override
      public void shutdown() {}
    };
  }

  @Override
  public String getDefaultScheme() {
    return "directory";
  }

  @Override
  protected boolean isAvailable() {
    return true;
  }

  @Override
  protected int priority() {
    return 0;
  }
}
