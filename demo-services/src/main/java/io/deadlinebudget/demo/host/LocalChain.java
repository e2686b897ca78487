package io.deadlinebudget.demo.host;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.event.BudgetListener;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** All three services in this process, on Netty over loopback, and stock channels to them. */
public final class LocalChain implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final int WARM_UP_TRIES = 20;

  private final Deque<Runnable> toClose = new ArrayDeque<>();
  private final Stack stack;
  private final List<BudgetListener> listeners;
  private final Host ordersHost;
  private final Channel store;
  private final Channel gateway;
  private final Channel retryingGateway;

  /** Starts the chain on a new database. Every service reports to all of the listeners. */
  public LocalChain(Stack stack, Faults faults, BudgetListener... listeners)
      throws IOException, SQLException {
    this.stack = stack;
    this.listeners = List.of(listeners);
    try {
      ConfigFile config = ConfigFile.bundled();
      List<InetSocketAddress> stores = List.of(host().store(Database.inMemory(), faults));
      ordersHost = host();
      List<InetSocketAddress> orders = List.of(ordersHost.orders(stores, config));
      List<InetSocketAddress> gateways = List.of(host().gateway(orders, config, false));
      store = connect(Replicas.channel("store", stores));
      gateway = connect(Replicas.channel("gateway", gateways));
      retryingGateway =
          connect(Replicas.channel("gateway", gateways).defaultServiceConfig(config.asMap()));
    } catch (IOException | SQLException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Returns a channel to the gateway that does not retry. */
  public Channel gateway() {
    return gateway;
  }

  /** Returns a channel to the gateway with gRPC's own retries. */
  public Channel retryingGateway() {
    return retryingGateway;
  }

  /** Returns the budgets of the orders service, unless the chain runs on stock gRPC. */
  public DeadlineBudgets orders() {
    return ordersHost.budgets();
  }

  /** Returns a channel to the store that does not retry. */
  public Channel store() {
    return store;
  }

  /**
   * Fetches the cards of the orders 1 to {@code orders}, which leaves them in the cache. Cold code
   * may run into a cap, so a few failures are let pass.
   */
  public void warmUp(int orders) {
    int failures = 0;
    for (int id = 1; id <= orders; ) {
      Reply reply = Reply.call(gateway, Integer.toString(id), PATIENCE);
      if (reply.status().isOk()) {
        id++;
      } else if (++failures == WARM_UP_TRIES) {
        throw new IllegalStateException("The chain did not warm up: " + reply);
      }
    }
  }

  @Override
  public void close() {
    while (!toClose.isEmpty()) {
      toClose.pop().run();
    }
  }

  private Host host() {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Host host = new Host(stack, anyPort, listeners, List.of());
    toClose.push(host::close);
    return host;
  }

  private Channel connect(ManagedChannelBuilder<?> builder) {
    ManagedChannel channel = builder.build();
    toClose.push(channel::shutdownNow);
    channel.getState(/* requestConnection= */ true);
    return channel;
  }
}
