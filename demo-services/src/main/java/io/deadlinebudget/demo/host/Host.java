package io.deadlinebudget.demo.host;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariDataSource;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.services.CardRoute;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.demo.services.GatewayService;
import io.deadlinebudget.demo.services.OrdersService;
import io.deadlinebudget.demo.services.Policies;
import io.deadlinebudget.demo.services.StoreService;
import io.deadlinebudget.demo.stock.StockOrdersService;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.policy.Mode;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerInterceptor;
import io.grpc.ServerInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Runs one service on Netty, with health checks and reflection, and owns all that it opens. One
 * thread starts the service; another may then close it.
 */
public final class Host implements AutoCloseable {
  private static final int GRACE_SECONDS = 5;

  /** Short, because JDK 17's server waits all of it even when idle. */
  private static final int HTTP_GRACE_SECONDS = 1;

  private final Stack stack;
  private final InetSocketAddress address;
  private final List<BudgetListener> listeners;
  private final List<ServerInterceptor> interceptors;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Deque<Runnable> toClose = new ArrayDeque<>(List.of(threads::shutdownNow));

  /** Null on stock gRPC. */
  private @Nullable DeadlineBudgets budgets;

  private @Nullable GatewayService gateway;
  private @Nullable Path policyFile;

  /** Prepares to serve at {@code address}. The interceptors run before the library's. */
  public Host(
      Stack stack,
      InetSocketAddress address,
      List<BudgetListener> listeners,
      List<ServerInterceptor> interceptors) {
    this.stack = stack;
    this.address = address;
    this.listeners = listeners;
    this.interceptors = interceptors;
  }

  /**
   * Makes the service follow this policy file in place of the demo's own. Call it before the start.
   */
  public void followPolicy(Path file) {
    policyFile = file;
  }

  /** Returns the budgets of a service that has been started with the library. */
  public DeadlineBudgets budgets() {
    return requireNonNull(budgets);
  }

  /** Starts the gateway, and returns the address that it is bound to. */
  public InetSocketAddress gateway(List<InetSocketAddress> orders, ConfigFile config, boolean edge)
      throws IOException {
    adopt("gateway", edge);
    gateway = new GatewayService(channel("orders", orders, config));
    return serve(gateway.bindService());
  }

  /** Starts the orders service, and returns the address that it is bound to. */
  public InetSocketAddress orders(List<InetSocketAddress> stores, ConfigFile config)
      throws IOException {
    adopt("orders", false);
    ManagedChannel store = channel("store", stores, config);
    return serve(
        stack == Stack.STOCK
            ? new StockOrdersService(store).bindService()
            : new OrdersService(store, threads).bindService());
  }

  /** Starts the store, and returns the address that it is bound to. */
  public InetSocketAddress store(String jdbcUrl, Faults faults) throws IOException, SQLException {
    adopt("store", false);
    HikariDataSource pool = Database.open(jdbcUrl);
    toClose.push(pool::close);
    DataSource database = faults.around(pool);
    StoreService store =
        new StoreService(stack == Stack.STOCK ? database : BudgetDataSource.wrap(database));
    return serve(ServerInterceptors.intercept(store, faults));
  }

  /** Adds the HTTP route to a gateway that has been started with the library. */
  public InetSocketAddress cardRoute(int port, Duration timeout) throws IOException {
    CardRoute route = new CardRoute(budgets(), requireNonNull(gateway), timeout);
    return http(port, "/", route, HTTP_GRACE_SECONDS);
  }

  /** Serves {@code /metrics} on a port of its own, and returns the address that it is bound to. */
  public InetSocketAddress metrics(int port, HttpHandler handler) throws IOException {
    return http(port, "/metrics", handler, 0);
  }

  /** Takes no new calls, gives those under way a few seconds, and closes the rest. */
  @Override
  public synchronized void close() {
    while (!toClose.isEmpty()) {
      toClose.pop().run();
    }
  }

  private void adopt(String name, boolean edge) throws IOException {
    if (stack == Stack.STOCK) {
      return;
    }
    DeadlineBudgets.Builder builder =
        DeadlineBudgets.builder(name)
            .edge(edge)
            .mode(stack == Stack.LIBRARY ? Mode.ENFORCE : Mode.OBSERVE);
    listeners.forEach(builder::addListener);
    budgets = builder.policy(Policies.of(name)).build();
    if (policyFile != null) {
      Closeable following = budgets.follow(policyFile);
      toClose.push(() -> stopFollowing(following));
    }
  }

  private static void stopFollowing(Closeable following) {
    try {
      following.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private ManagedChannel channel(String name, List<InetSocketAddress> replicas, ConfigFile file) {
    ManagedChannelBuilder<?> builder = Replicas.channel(name, replicas);
    ManagedChannel channel =
        budgets == null
            ? builder.defaultServiceConfig(file.asMap()).build()
            : budgets.wrap(builder, file.config()).build();
    toClose.push(channel::shutdownNow);
    channel.getState(/* requestConnection= */ true);
    return channel;
  }

  private InetSocketAddress serve(ServerServiceDefinition service) throws IOException {
    HealthStatusManager health = new HealthStatusManager();
    NettyServerBuilder builder =
        NettyServerBuilder.forAddress(address)
            .addService(service)
            .addService(health.getHealthService())
            .addService(ProtoReflectionServiceV1.newInstance());
    if (budgets != null) {
      budgets.configure(builder);
    }
    interceptors.forEach(builder::intercept);
    Server server = builder.build().start();
    if (budgets != null) {
      budgets.checkNames(server);
    }
    toClose.push(
        () -> {
          health.enterTerminalState();
          drain(server);
        });
    return new InetSocketAddress(address.getAddress(), server.getPort());
  }

  private InetSocketAddress http(int port, String path, HttpHandler handler, int graceSeconds)
      throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(address.getAddress(), port), 0);
    server.createContext(path, handler);
    server.setExecutor(threads);
    server.start();
    toClose.push(() -> server.stop(graceSeconds));
    return server.getAddress();
  }

  private static void drain(Server server) {
    try {
      server.shutdown().awaitTermination(GRACE_SECONDS, SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      server.shutdownNow();
    }
  }
}
