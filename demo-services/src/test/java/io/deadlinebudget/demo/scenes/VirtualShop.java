package io.deadlinebudget.demo.scenes;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.host.ConfigFile;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.demo.services.GatewayService;
import io.deadlinebudget.demo.services.OrdersService;
import io.deadlinebudget.demo.services.Policies;
import io.deadlinebudget.demo.services.StoreService;
import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.GatewayGrpc;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.deadlinebudget.demo.stock.StockOrdersService;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.Node;
import io.grpc.Channel;
import io.grpc.ServerInterceptors;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.h2.jdbcx.JdbcDataSource;

/** The demo's services, policies and service config on a chain in virtual time. */
final class VirtualShop implements AutoCloseable {
  static final String CACHE = "shop.Store/GetCached";
  static final String QUERY = "shop.Store/Query";
  static final String PAYMENT = "shop.Store/GetPayment";

  final Node store;
  final Node orders;
  final Node gateway;
  private final Chain chain;
  private final Stack stack;
  private final ConfigFile config = ConfigFile.bundled();
  private final Connection keepAlive;
  private final Faults failures = new Faults(Duration.ZERO);

  VirtualShop(Chain chain, Stack stack, BudgetListener... listeners)
      throws IOException, SQLException {
    this.chain = chain;
    this.stack = stack;
    // No pool: the chain cannot see its threads, and would take a wait for them as idleness.
    JdbcDataSource database = new JdbcDataSource();
    database.setURL(Database.inMemory());
    keepAlive = database.getConnection();
    Database.prepare(database);
    StoreService service =
        new StoreService(stack == Stack.STOCK ? database : BudgetDataSource.wrap(database));
    store = node("store", listeners).serve(() -> ServerInterceptors.intercept(service, failures));
    orders = node("orders", listeners);
    orders.serve(
        stack == Stack.STOCK
            ? new StockOrdersService(channel(orders, store))
            : new OrdersService(channel(orders, store), chain.executor()));
    gateway = node("gateway", listeners);
    gateway.serve(new GatewayService(channel(gateway, orders)));
  }

  /** Fills the cache, injects the scene's fault, and makes its request. */
  Reply play(Scene scene) {
    call(gateway.channel(), "1", ofSeconds(1));
    failures.inject(StoreFault.NONE);
    // The demo's own delays take real time, so the chain's stand in for them.
    switch (scene.fault()) {
      case SLOW_CACHE -> store.inject(CACHE, Fault.delay(ofMillis(150)));
      case LATE_PAYMENT -> store.inject(PAYMENT, Fault.hang());
      case UNEVEN_PAYMENT -> store.inject(PAYMENT, Fault.hang().times(1));
      case HUNG_DATABASE -> store.inject(QUERY, Fault.hang());
      case SLOW_DATABASE -> store.inject(QUERY, Fault.delay(ofMillis(40)));
      default -> failures.inject(scene.fault());
    }
    chain.waterfall().clear();
    Channel caller =
        scene == Scene.RETRY_STORM
            ? natively(chain.stockService("caller-" + stack), gateway)
            : gateway.channel();
    return call(caller, scene == Scene.HUNG_DATABASE ? "500" : "1", scene.deadline());
  }

  Reply call(String id, Duration deadline) {
    return call(gateway.channel(), id, deadline);
  }

  private Reply call(Channel caller, String id, Duration deadline) {
    Duration start = chain.elapsed();
    try {
      Card card =
          GatewayGrpc.newBlockingStub(caller)
              .withDeadline(chain.deadlineAfter(deadline))
              .getCard(OrderRequest.newBuilder().setId(id).build());
      return new Reply(Status.OK, card, Optional.empty(), chain.elapsed().minus(start));
    } catch (StatusRuntimeException e) {
      return new Reply(
          e.getStatus(), Card.getDefaultInstance(), Verdict.from(e), chain.elapsed().minus(start));
    }
  }

  long queries() {
    return failures.calls(StoreGrpc.getQueryMethod());
  }

  @Override
  public void close() throws SQLException {
    keepAlive.close();
  }

  private Node node(String name, BudgetListener... listeners) throws IOException {
    if (stack == Stack.STOCK) {
      return chain.stockService("stock-" + name);
    }
    BudgetPolicy policy = Policies.of(name);
    return chain.service(
        name,
        builder -> {
          builder.policy(policy).mode(stack == Stack.LIBRARY ? Mode.ENFORCE : Mode.OBSERVE);
          List.of(listeners).forEach(builder::addListener);
        });
  }

  private Channel channel(Node from, Node to) {
    return stack == Stack.STOCK ? natively(from, to) : from.channelTo(to, config.config());
  }

  private Channel natively(Node from, Node to) {
    return from.channelTo(
        to, builder -> builder.enableRetry().defaultServiceConfig(config.asMap()));
  }
}
