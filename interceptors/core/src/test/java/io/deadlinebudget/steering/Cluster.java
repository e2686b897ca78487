package io.deadlinebudget.steering;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.EquivalentAddressGroup;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.Server;
import io.grpc.ServerCredentials;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Replicas on Netty, and a name resolver for one channel to them, which the test controls. */
public final class Cluster extends NameResolverProvider {
  /** The line of a service config that turns steering on. */
  public static final String STEERING =
      "\"loadBalancingConfig\": [{\"deadline_budget\": {}}, {\"round_robin\": {}}]";

  /** One server, which answers every call until its backend gets another script. */
  public record Replica(
      Server server, EquivalentAddressGroup address, Backend backend, HealthStatusManager health) {
    public int calls() {
      return backend.calls.size();
    }
  }

  private final String scheme = "cluster-" + UUID.randomUUID();
  private final Rig rig;
  private final List<Replica> replicas;
  private volatile List<Replica> listed;
  private volatile NameResolver.Args args;
  private volatile NameResolver.Listener2 listener;

  Cluster(Rig rig, int size) {
    this(rig, size, InsecureServerCredentials.create());
  }

  public Cluster(Rig rig, int size, ServerCredentials credentials) {
    this.rig = rig;
    this.replicas = Stream.generate(() -> start(rig, credentials)).limit(size).toList();
    this.listed = replicas;
    NameResolverRegistry.getDefaultRegistry().register(this);
    rig.afterwards(() -> NameResolverRegistry.getDefaultRegistry().deregister(this));
  }

  private static Replica start(Rig rig, ServerCredentials credentials) {
    Backend backend = new Backend();
    backend.script = Backend.Served::succeed;
    HealthStatusManager health = new HealthStatusManager();
    InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Server server =
        rig.start(
            NettyServerBuilder.forAddress(loopback, credentials),
            builder -> builder.addService(health.getHealthService()),
            backend.service());
    return new Replica(
        server, new EquivalentAddressGroup(server.getListenSockets().get(0)), backend, health);
  }

  /** Repeats {@code step} until it returns true, for at most half a minute. */
  public static void eventually(BooleanSupplier step) {
    long giveUp = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    while (!step.getAsBoolean()) {
      assertThat(giveUp - System.nanoTime()).as("time left to wait").isPositive();
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
    }
  }

  public List<Replica> replicas() {
    return replicas;
  }

  Replica replica(int index) {
    return replicas.get(index);
  }

  ManagedChannel channel(UnaryOperator<ManagedChannelBuilder<?>> setup) {
    return channel(InsecureChannelCredentials.create(), setup);
  }

  public ManagedChannel channel(
      ChannelCredentials credentials, UnaryOperator<ManagedChannelBuilder<?>> setup) {
    return rig.open(
        setup.apply(Grpc.newChannelBuilder(scheme + ":///store", credentials)), builder -> {});
  }

  /** Calls until each of {@code some} has had one more call, and so is connected and in use. */
  public static void reach(Channel channel, List<Replica> some) {
    for (Replica replica : some) {
      int before = replica.calls();
      eventually(() -> call(channel) == Status.Code.OK && replica.calls() > before);
    }
  }

  static Status.Code call(Channel channel) {
    return Reply.get(channel, CallOptions.DEFAULT).code();
  }

  /** Makes the resolver give just these replicas. */
  void list(Replica... some) {
    listed = List.of(some);
    if (listener != null) {
      args.getSynchronizationContext().execute(this::resolve);
    }
  }

  void failLookup() {
    Status error = Status.UNAVAILABLE.withDescription("the lookup failed");
    args.getSynchronizationContext().execute(() -> listener.onError(error));
  }

  @SuppressWarnings("deprecation") // The newer setter is missing in the oldest supported gRPC.
  private void resolve() {
    List<EquivalentAddressGroup> addresses = listed.stream().map(Replica::address).toList();
    listener.onResult(NameResolver.ResolutionResult.newBuilder().setAddresses(addresses).build());
  }

  @Override
  public NameResolver newNameResolver(URI target, NameResolver.Args given) {
    return new NameResolver() {
      @Override
      public String getServiceAuthority() {
        return "localhost";
      }

      @Override
      public void start(Listener2 started) {
        args = given;
        listener = started;
        resolve();
      }

      @Override
      public void shutdown() {}
    };
  }

  @Override
  public String getDefaultScheme() {
    return scheme;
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
