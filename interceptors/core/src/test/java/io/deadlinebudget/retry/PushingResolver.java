package io.deadlinebudget.retry;

import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Rig;
import io.grpc.EquivalentAddressGroup;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.StatusOr;
import java.net.SocketAddress;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;

/** Resolves {@link #TARGET} when the test says so, with whatever config the test pushes. */
public final class PushingResolver extends NameResolverProvider {
  static final String SCHEME = "pushed";
  public static final String TARGET = SCHEME + ":///store";

  /** Whether this release of gRPC lets a resolver call {@code onResult2}. */
  static final boolean HAS_ON_RESULT_2 = NameResolver.class.getResource("StatusOr.class") != null;

  private final List<SocketAddress> addresses;
  private final CountDownLatch started = new CountDownLatch(1);
  private volatile NameResolver.Args args;
  private volatile NameResolver.Listener2 listener;

  volatile boolean usesOnResult2 = HAS_ON_RESULT_2;

  /** Runs when the channel starts the resolver. */
  public volatile Runnable onStart = () -> {};

  public PushingResolver(Rig rig, Server... servers) {
    addresses = Stream.of(servers).<SocketAddress>map(s -> s.getListenSockets().get(0)).toList();
    NameResolverRegistry.getDefaultRegistry().register(this);
    rig.afterwards(() -> NameResolverRegistry.getDefaultRegistry().deregister(this));
  }

  /** Delivers the addresses, with no config if {@code json} is null. */
  @SuppressWarnings("deprecation") // Its replacement is newer than the oldest supported gRPC.
  public void push(String json) {
    Handlers.await(started);
    deliver(
        NameResolver.ResolutionResult.newBuilder()
            .setAddresses(addresses.stream().map(EquivalentAddressGroup::new).toList())
            .setServiceConfig(
                json == null
                    ? null
                    : args.getServiceConfigParser().parseServiceConfig(Configs.stock(json)))
            .build());
  }

  /** Reports a failed lookup, as the DNS resolver of this release of gRPC does. */
  void fail() {
    Handlers.await(started);
    Status failure = Status.UNAVAILABLE.withDescription("no such host");
    if (usesOnResult2) {
      deliver(
          NameResolver.ResolutionResult.newBuilder()
              .setAddressesOrError(StatusOr.fromStatus(failure))
              .build());
    } else {
      listener.onError(failure);
    }
  }

  private void deliver(NameResolver.ResolutionResult result) {
    if (usesOnResult2) {
      args.getSynchronizationContext().execute(() -> listener.onResult2(result));
    } else {
      listener.onResult(result);
    }
  }

  /** Waits until the channel has taken in what was pushed, which another thread may be doing. */
  void settle() {
    CountDownLatch done = new CountDownLatch(1);
    args.getSynchronizationContext().execute(done::countDown);
    Handlers.await(done);
  }

  @Override
  public NameResolver newNameResolver(URI target, NameResolver.Args given) {
    args = given;
    return new NameResolver() {
      @Override
      public void start(Listener2 channel) {
        listener = channel;
        started.countDown();
        onStart.run();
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
  public Collection<Class<? extends SocketAddress>> getProducedSocketAddressTypes() {
    return List.of(addresses.get(0).getClass());
  }

  @Override
  public String getDefaultScheme() {
    return SCHEME;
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
