package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.config.ServiceConfigException;
import io.deadlinebudget.internal.grpc.attempts.Lifecycle;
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
 * it. It uses gRPC's experimental resolver API. The channel's resolvers call it, one at a time.
 */
final class ResolverTap extends NameResolverProvider {
  /** What the resolver holds between parsing a config and delivering it. */
  private record Parsed(ServiceConfig ours, ConfigOrError channels) {}

  private final NameResolverProvider real;
  private final LiveConfig config;
  private final Lifecycle lifecycle;
  private volatile boolean inUse;

  /** The channel's part of the config in force, or null if the resolver has none. */
  private volatile @Nullable ConfigOrError lastGood;

  private ResolverTap(NameResolverProvider real, LiveConfig config, Lifecycle lifecycle) {
    this.real = real;
    this.config = config;
    this.lifecycle = lifecycle;
  }

  /** Offers the builder a tap, which it may ignore. */
  @SuppressWarnings("deprecation") // The one public way to reach a channel's resolver.
  static ResolverTap install(
      ManagedChannelBuilder<?> builder, String scheme, LiveConfig config, Lifecycle lifecycle) {
    NameResolverProvider real =
        NameResolverRegistry.getDefaultRegistry().getProviderForScheme(scheme);
    if (real == null) {
      throw new IllegalArgumentException(
          "scheme must have a resolver in gRPC's default registry, but was \"" + scheme + '"');
    }
    ResolverTap tap = new ResolverTap(real, config, lifecycle);
    // xDS parses a config for each route, and needs gRPC's own result back.
    if (!real.getDefaultScheme().equals("xds")) {
      builder.nameResolverFactory(tap);
    }
    return tap;
  }

  /** Returns whether the channel, once built, has taken its resolver from here. */
  boolean isInUse() {
    return inUse;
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
    if (!inUse) {
      inUse = true;
      lifecycle.setAwaitsConfig(true);
    }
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
    ConfigOrError forChannel = lastGood;
    if (isFailedLookup(result)) {
      forChannel = delivered;
    } else if (delivered != null && delivered.getError() != null) {
      config.refuse(delivered.getError().asException());
    } else {
      Parsed parsed = delivered != null && delivered.getConfig() instanceof Parsed p ? p : null;
      config.resolved(parsed == null ? null : parsed.ours);
      forChannel = parsed == null ? delivered : parsed.channels;
      lastGood = forChannel;
    }
    answered();
    return result.toBuilder().setServiceConfig(forChannel).build();
  }

  /** Calls that wait must hear first, since the channel sends them as soon as it hears. */
  private void answered() {
    if (lifecycle.awaitsConfig()) {
      lifecycle.setAwaitsConfig(false);
    }
  }

  @SuppressWarnings("deprecation") // Its replacement is newer than the oldest supported gRPC.
  private static boolean isFailedLookup(ResolutionResult result) {
    try {
      return result.getAddresses() == null;
    } catch (IllegalStateException holdsAnError) {
      return true;
    }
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
              answered();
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
