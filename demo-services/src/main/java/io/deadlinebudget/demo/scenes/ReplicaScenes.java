package io.deadlinebudget.demo.scenes;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.faults.Relay;
import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.host.ConfigFile;
import io.deadlinebudget.demo.host.Host;
import io.deadlinebudget.demo.host.Replicas;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.demo.shop.Payment;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The scenes in which a caller, with the library or without, meets trouble on its way to plain
 * stores.
 */
final class ReplicaScenes implements AutoCloseable {
  private static final int CALLS_CUT = 100;
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  private static final String RETRIES =
      """
      {"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3, "initialBackoff": "0.02s",
        "maxBackoff": "0.1s", "backoffMultiplier": 2, "retryableStatusCodes": ["UNAVAILABLE"]}}]}
      """;

  private static final String STEERING =
      """
      {"loadBalancingConfig": [{"deadline_budget": {}}]}
      """;

  /**
   * @param attempts those that reached the store in trouble
   */
  private record Run(Flood<Payment> calls, long attempts) {}

  private final PrintWriter out;
  private final Scene scene;
  private final Faults faults = new Faults(Duration.ZERO);
  private final Deque<Runnable> toClose = new ArrayDeque<>();

  ReplicaScenes(PrintWriter out, Scene scene) {
    this.out = out;
    this.scene = scene;
  }

  void lostConnection() throws IOException, SQLException {
    Relay relay = new Relay(store(faults));
    toClose.push(relay::close);
    List<InetSocketAddress> address = List.of(relay.address());
    ConfigFile retries = new ConfigFile(ServiceConfig.parse(RETRIES), RETRIES);
    Run ours = cutUnderCalls(wrapped(address, retries.config()), relay);
    Run theirs =
        cutUnderCalls(
            Replicas.channel("store", address).defaultServiceConfig(retries.asMap()), relay);
    out.println(
        "Both callers have the same retry policy. A new retry budget holds only 10 tokens.");
    Comparison<Run> both = Comparison.withStock(out, ours, theirs);
    both.row("calls that survived", run -> run.calls.answered());
    both.row("attempts at the store", Run::attempts);
  }

  void sickReplica() throws IOException, SQLException {
    List<InetSocketAddress> stores =
        List.of(store(faults), store(new Faults(Duration.ZERO)), store(new Faults(Duration.ZERO)));
    Run ours = callPastFrozenReplica(wrapped(stores, ServiceConfig.parse(STEERING)));
    Run theirs = callPastFrozenReplica(Replicas.channel("store", stores));
    Comparison<Run> both = Comparison.under(out, "deadline_budget", ours, "round_robin", theirs);
    both.row("answered in time", run -> run.calls.answered());
    both.row("calls to the sick replica", Run::attempts);
  }

  @Override
  public void close() {
    toClose.forEach(Runnable::run);
  }

  private Run cutUnderCalls(ManagedChannelBuilder<?> builder, Relay relay) {
    StoreGrpc.StoreFutureStub store = connect(builder);
    faults.inject(scene.fault());
    CompletableFuture<Flood<Payment>> calls =
        CompletableFuture.supplyAsync(() -> payments(store, CALLS_CUT, 1000, scene.deadline()));
    while (faults.calls(StoreGrpc.getGetPaymentMethod()) < CALLS_CUT && !calls.isDone()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
    }
    // The fault has held the calls in flight until now. The store itself is healthy.
    long cut = faults.calls(StoreGrpc.getGetPaymentMethod());
    faults.inject(StoreFault.NONE);
    relay.cut();
    return new Run(calls.join(), cut + faults.calls(StoreGrpc.getGetPaymentMethod()));
  }

  private Run callPastFrozenReplica(ManagedChannelBuilder<?> builder) {
    StoreGrpc.StoreFutureStub store = connect(builder);
    faults.inject(StoreFault.NONE);
    payments(store, 60, 200, PATIENCE);
    faults.inject(scene.fault());
    return new Run(
        payments(store, 300, 200, scene.deadline()), faults.calls(StoreGrpc.getGetPaymentMethod()));
  }

  private static Flood<Payment> payments(
      StoreGrpc.StoreFutureStub store, int calls, int perSecond, Duration deadline) {
    return Flood.send(
        calls,
        perSecond,
        number -> store.withDeadlineAfter(deadline).getPayment(Flood.request(number)));
  }

  private static ManagedChannelBuilder<?> wrapped(
      List<InetSocketAddress> stores, ServiceConfig config) {
    return DeadlineBudgets.builder("caller")
        .build()
        .wrap(Replicas.channel("store", stores), config);
  }

  private StoreGrpc.StoreFutureStub connect(ManagedChannelBuilder<?> builder) {
    ManagedChannel channel = builder.build();
    toClose.push(channel::shutdownNow);
    return StoreGrpc.newFutureStub(channel);
  }

  private InetSocketAddress store(Faults own) throws IOException, SQLException {
    Host host =
        new Host(
            Stack.STOCK,
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            List.of(),
            List.of());
    toClose.push(host::close);
    return host.store(Database.inMemory(), own);
  }
}
