package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.config.ServiceConfigException;
import io.grpc.ManagedChannelBuilder;
import io.grpc.NameResolver;
import io.grpc.NameResolver.ConfigOrError;
import io.grpc.NameResolver.ResolutionResult;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.Status;
import java.net.SocketAddress;
import java.net.URI;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the service config on its way from the name resolver to the channel, which gets the rest of
 * it. It uses gRPC's experimental resolver API.
 */
final class ResolverTap extends NameResolverProvider {
  /** What the resolver holds between parsing a config and delivering it. */
  private record Parsed(ServiceConfig ours, ConfigOrError channels) {}

  private final NameResolverProvider real;
  private final LiveConfig config;

  private ResolverTap(NameResolverProvider real, LiveConfig config) {
    this.real = real;
    this.config = config;
  }

  @SuppressWarnings("deprecation") // The one public way to reach a channel's resolver.
  static void install(ManagedChannelBuilder<?> builder, String scheme, LiveConfig config) {
    NameResolverProvider real =
        NameResolverRegistry.getDefaultRegistry().getProviderForScheme(scheme);
    if (real == null) {
      throw new IllegalArgumentException(
          "scheme must have a resolver in gRPC's default registry, but was \"" + scheme + '"');
    }
    builder.nameResolverFactory(new ResolverTap(real, config));
  }

  @Override
  protected boolean isAvailable() {
    return true;
  }

  @Override
  protected int priority() {
    return 5;
  }

  @Override
  public Collection<Class<? extends SocketAddress>> getProducedSocketAddressTypes() {
    return real.getProducedSocketAddressTypes();
  }

  @Override
  public String getDefaultScheme() {
    return real.getDefaultScheme();
  }

  @Override
  public @Nullable NameResolver newNameResolver(URI target, NameResolver.Args args) {
    NameResolver.ServiceConfigParser parser =
        new NameResolver.ServiceConfigParser() {
          @Override
          public ConfigOrError parseServiceConfig(Map<String, ?> raw) {
            return parse(raw, args.getServiceConfigParser());
          }
        };
    NameResolver resolver =
        real.newNameResolver(target, args.toBuilder().setServiceConfigParser(parser).build());
    return resolver == null ? null : new Tapped(resolver);
  }

  private ConfigOrError parse(Map<String, ?> raw, NameResolver.ServiceConfigParser channels) {
    try {
      ServiceConfig ours =
          ServiceConfig.withAttemptCeiling(config.last().attemptCeiling()).parse(raw);
      ConfigOrError rest = channels.parseServiceConfig(ours.channelConfig());
      return rest.getError() == null ? ConfigOrError.fromConfig(new Parsed(ours, rest)) : rest;
    } catch (ServiceConfigException e) {
      return ConfigOrError.fromError(Status.UNKNOWN.withDescription(e.getMessage()).withCause(e));
    }
  }

  private ResolutionResult take(ResolutionResult result) {
    ConfigOrError delivered = result.getServiceConfig();
    if (delivered == null) {
      config.resolved(null);
    } else if (delivered.getError() != null) {
      config.refuse(delivered.getError().asException());
    } else if (delivered.getConfig() instanceof Parsed parsed) {
      config.resolved(parsed.ours);
      return result.toBuilder().setServiceConfig(parsed.channels).build();
    }
    return result;
  }

  private final class Tapped extends NameResolver {
    private final NameResolver resolver;

    Tapped(NameResolver resolver) {
      this.resolver = resolver;
    }

    @Override
    public void start(Listener2 channel) {
      resolver.start(
          new Listener2() {
            @Override
            public void onResult(ResolutionResult result) {
              channel.onResult(take(result));
            }

            @Override
            public Status onResult2(ResolutionResult result) {
              return channel.onResult2(take(result));
            }

            @Override
            public void onError(Status error) {
              channel.onError(error);
            }
          });
    }

    @Override
    public String getServiceAuthority() {
      return resolver.getServiceAuthority();
    }

    @Override
    public void refresh() {
      resolver.refresh();
    }

    @Override
    public void shutdown() {
      resolver.shutdown();
    }
  }
}
