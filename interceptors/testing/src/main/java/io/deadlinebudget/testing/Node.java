package io.deadlinebudget.testing;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerInterceptors;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One service of a {@link Chain}: its server, its channels and its faults. Thread-safe. */
public final class Node {
  private final String name;
  private final @Nullable DeadlineBudgets budgets;
  private final InProcess transport;
  private final FaultInjector faults;
  private final List<ManagedChannel> inbound = new CopyOnWriteArrayList<>();
  private volatile @Nullable Server server;

  Node(String name, @Nullable DeadlineBudgets budgets, InProcess transport, FaultInjector faults) {
    this.name = name;
    this.budgets = budgets;
    this.transport = transport;
    this.faults = faults;
  }

  /**
   * Starts the service's server. Pass a {@code ServerServiceDefinition} as {@code () ->
   * definition}. A grpc-kotlin service runs on the chain's threads unless it was given a
   * dispatcher.
   *
   * @throws IllegalStateException if it has been started already
   */
  public Node serve(BindableService... services) {
    if (server != null) {
      throw new IllegalStateException(name + " is serving already: pass all services at once");
    }
    server = transport.start(name, builder -> setUp(builder, services));
    transport.reconnect(inbound);
    return this;
  }

  /** Returns a new plain gRPC channel to this service, for the test's own calls. */
  public ManagedChannel channel() {
    return open(builder -> {});
  }

  /** Returns a new channel for this service's calls to {@code target}, with no retries. */
  public ManagedChannel channelTo(Node target) {
    return channelTo(target, builder -> {});
  }

  /**
   * Returns a new channel for this service's calls to {@code target}, with the config's timeouts,
   * retries and hedges.
   *
   * @throws IllegalStateException if this is a stock service
   */
  public ManagedChannel channelTo(Node target, ServiceConfig config) {
    return channelTo(target, RetrySettings.of(config), builder -> {});
  }

  /**
   * Returns a new channel for this service's calls to {@code target}, with those retry settings.
   * Interceptors that {@code setup} adds run for each attempt. It must leave the executors as they
   * are.
   *
   * @throws IllegalStateException if this is a stock service
   */
  public ManagedChannel channelTo(
      Node target, RetrySettings retries, Consumer<ManagedChannelBuilder<?>> setup) {
    DeadlineBudgets own = budgets();
    return target.open(setup.andThen(builder -> own.configure(builder, retries)));
  }

  /**
   * Returns a new channel for this service's calls to {@code target}. {@code setup} may add gRPC's
   * own retries, or interceptors, which run beneath the budget. It must leave the executors as they
   * are.
   */
  public ManagedChannel channelTo(Node target, Consumer<ManagedChannelBuilder<?>> setup) {
    return target.open(budgets == null ? setup : setup.andThen(budgets::configure));
  }

  /**
   * Returns the service's budgets, to open an entry or switch the mode.
   *
   * @throws IllegalStateException if this is a stock service
   */
  public DeadlineBudgets budgets() {
    if (budgets == null) {
      throw new IllegalStateException(
          name + " is a stock service and has no budgets: set its channels up on their builders");
    }
    return budgets;
  }

  /** Adds a fault for all methods. A call gets the earliest added fault that is not used up. */
  public Node inject(Fault fault) {
    faults.add(null, Objects.requireNonNull(fault, "fault"));
    return this;
  }

  /**
   * Adds a fault for one {@code pkg.Service/Method}.
   *
   * @throws IllegalArgumentException if the service does not serve that method, or not yet
   */
  public Node inject(String method, Fault fault) {
    List<String> served = methods();
    if (!served.contains(method)) {
      throw new IllegalArgumentException(
          "method must be one that %s serves, %s, but was \"%s\"".formatted(name, served, method));
    }
    faults.add(method, Objects.requireNonNull(fault, "fault"));
    return this;
  }

  /** Removes all faults. Calls that one of them is holding stay held. */
  public Node clearFaults() {
    faults.clear();
    return this;
  }

  /** Returns the service's name. */
  @Override
  public String toString() {
    return name;
  }

  private void setUp(ServerBuilder<?> builder, BindableService[] services) {
    for (BindableService service : services) {
      builder.addService(ServerInterceptors.intercept(transport.bind(service), faults));
    }
    if (budgets != null) {
      budgets.configure(builder);
    }
  }

  private ManagedChannel open(Consumer<ManagedChannelBuilder<?>> setup) {
    ManagedChannel channel = transport.open(name, setup);
    inbound.add(channel);
    // Once connected, a channel's first call takes the same path as later ones.
    channel.getState(server != null);
    return channel;
  }

  private List<String> methods() {
    Server started = server;
    return started == null
        ? List.of()
        : started.getServices().stream()
            .flatMap(service -> service.getMethods().stream())
            .map(method -> method.getMethodDescriptor().getFullMethodName())
            .sorted()
            .toList();
  }
}
