package io.deadlinebudget.load.chain;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import io.grpc.stub.ServerCalls.UnaryMethod;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Clients, relays and the replicas of a leaf, on Netty over loopback. Each run has a new chain, so
 * several can run side by side.
 */
public final class Chain {
  /** Longer than any deadline, so only a hang takes this long. */
  static final long PATIENCE_SECONDS = 40;

  /**
   * The time between the calls of one request. Without it each call would take the permit that the
   * one before has just freed, and no limiter would ever shed half of a request.
   */
  private static final long PAUSE_MILLIS = 30;

  private final Contender contender;
  private final Conditions conditions;
  private final List<Request> requests;
  private final Clock clock;
  private final CallCounter backend;
  private final List<MethodDescriptor<Integer, Integer>> methods;

  /**
   * Runs the leaf's handlers, as gRPC's default executor would, and the outages. A server with a
   * backlog still hands it cancellations after the run, which are dropped.
   */
  private final ExecutorService threads =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          60,
          SECONDS,
          new SynchronousQueue<>(),
          new ThreadPoolExecutor.DiscardPolicy());

  private final List<Leaf> leaves = new ArrayList<>();
  private final List<Host> hosts = new ArrayList<>();
  private final List<ManagedChannel> channels = new ArrayList<>();
  private final Map<Flow.Sender, List<Caller>> clients = new HashMap<>();

  private Chain(Contender contender, Conditions conditions, long seed) {
    this.contender = contender;
    this.conditions = conditions;
    this.requests = Request.plan(conditions, seed);
    this.clock = new Clock(conditions);
    this.backend = new CallCounter(clock);
    this.methods = Wire.methods(conditions.methods());
  }

  /** Builds a chain, puts it through the conditions, takes it down and returns what it did. */
  public static Measurement run(Contender contender, Conditions conditions, long seed)
      throws IOException, InterruptedException, ExecutionException {
    Chain chain = new Chain(contender, conditions, seed);
    double cpuPercent;
    try {
      List<Host> replicas = chain.startReplicas();
      chain.startClients(chain.startRelays(replicas));
      chain.clock.start();
      Future<?> outages = chain.threads.submit(() -> chain.causeOutages(replicas));
      chain.send();
      outages.get();
      cpuPercent = chain.clock.cpuPercent();
    } finally {
      chain.stop();
    }
    return Measurement.of(conditions, chain.requests, chain.backend.calls(), cpuPercent);
  }

  private List<Host> startReplicas() throws IOException {
    Place place = new Place(conditions, 0, null);
    for (int replica = 0; replica < conditions.topology().replicas(); replica++) {
      Leaf leaf = new Leaf(conditions, requests, clock, replica);
      leaves.add(leaf);
      hosts.add(
          new Host(
              server ->
                  serve(
                      server.executor(threads).addStreamTracerFactory(backend),
                      contender.factory().at(place),
                      leaf)));
    }
    return List.copyOf(hosts);
  }

  /** Returns the servers that the clients call. */
  private List<Host> startRelays(List<Host> replicas) throws IOException, InterruptedException {
    List<Host> next = replicas;
    for (int hops = 1; hops < conditions.topology().layers(); hops++) {
      Setup setup = contender.factory().at(new Place(conditions, hops, null));
      UnaryMethod<Integer, Integer> relay = relay(connect(setup, next), hops == 1);
      next = List.of(new Host(server -> serve(server.directExecutor(), setup, relay)));
      hosts.addAll(next);
    }
    return next;
  }

  private void startClients(List<Host> servers) throws InterruptedException {
    for (Flow flow : conditions.flows()) {
      Place place = new Place(conditions, conditions.topology().layers(), flow.sender());
      List<Caller> own = clients.computeIfAbsent(flow.sender(), sender -> new ArrayList<>());
      while (own.size() < conditions.topology().clients()) {
        own.add(connect(contender.factory().at(place), servers));
      }
    }
  }

  /** The loop is open: a request goes out when it is due, whatever became of those before it. */
  private void send() throws InterruptedException {
    CountDownLatch open = new CountDownLatch(requests.size());
    for (int id = 0; id < requests.size(); id++) {
      Request request = requests.get(id);
      List<Caller> own = Objects.requireNonNull(clients.get(request.flow.sender()));
      clock.sleepUntil(request.due);
      request.lag = clock.nanos() - request.due;
      CallOptions options =
          CallOptions.DEFAULT.withDeadlineAfter(request.deadline() - request.lag, NANOSECONDS);
      own.get(id % own.size())
          .call(methods.get(request.flow.method()), options, id)
          .whenComplete(
              (answer, failure) -> {
                request.latency = clock.nanos() - request.due;
                request.ok = failure == null;
                open.countDown();
              });
    }
    if (!open.await(PATIENCE_SECONDS, SECONDS)) {
      throw new IllegalStateException(open.getCount() + " calls hung in " + contender.name());
    }
  }

  /** Carries out the faults that hit connections. The leaf's handlers see to the others. */
  private @Nullable Void causeOutages(List<Host> replicas) throws IOException {
    for (Fault fault : conditions.faults()) {
      List<Host> hit =
          IntStream.range(0, replicas.size())
              .filter(replica -> fault.reach().covers(replica, 0))
              .mapToObj(replicas::get)
              .toList();
      if (fault.kind() == Fault.Kind.CUT) {
        clock.sleepUntil(conditions.nanosAt(fault.start()));
        hit.forEach(Host::cutConnections);
      } else if (fault.kind() == Fault.Kind.RESTART) {
        clock.sleepUntil(conditions.nanosAt(fault.start()));
        hit.forEach(Host::crash);
        clock.sleepUntil(conditions.nanosAt(fault.end()));
        for (Host host : hit) {
          host.restart();
        }
      }
    }
    return null;
  }

  private UnaryMethod<Integer, Integer> relay(Caller onward, boolean callsTheLeaf) {
    return (id, response) -> {
      Flow flow = requests.get(id).flow;
      Supplier<CompletionStage<Integer>> call =
          () -> onward.call(methods.get(flow.method()), CallOptions.DEFAULT, id);
      CompletionStage<Integer> last = call.get();
      for (int made = 1; callsTheLeaf && made < flow.calls(); made++) {
        Executor later =
            CompletableFuture.delayedExecutor(PAUSE_MILLIS, MILLISECONDS, Context.current()::run);
        last = last.thenComposeAsync(answer -> call.get(), later);
      }
      last.whenComplete(
          (answer, failure) -> {
            if (failure == null) {
              response.onNext(answer);
              response.onCompleted();
            } else {
              response.onError(failure);
            }
          });
    };
  }

  private void serve(ServerBuilder<?> server, Setup setup, UnaryMethod<Integer, Integer> handler) {
    setup.server(server);
    server.addService(Wire.service(methods, handler));
  }

  private Caller connect(Setup setup, List<Host> servers) throws InterruptedException {
    ManagedChannel channel =
        setup.channel(
            Loopback.channelTo(servers.stream().mapToInt(Host::port))
                .channelType(NioSocketChannel.class)
                .eventLoopGroup(Loopback.CLIENT_LOOPS)
                .directExecutor());
    channels.add(channel);
    for (ConnectivityState state; (state = channel.getState(true)) != ConnectivityState.READY; ) {
      CountDownLatch changed = new CountDownLatch(1);
      channel.notifyWhenStateChanged(state, changed::countDown);
      if (state == ConnectivityState.TRANSIENT_FAILURE
          || !changed.await(PATIENCE_SECONDS, SECONDS)) {
        throw new IllegalStateException("cannot connect " + channel);
      }
    }
    return setup.around(Caller.on(channel));
  }

  /** Waits for work that outlived its caller, so that it counts here and not in the next run. */
  private void stop() throws InterruptedException {
    channels.forEach(ManagedChannel::shutdownNow);
    for (Host host : hosts) {
      host.stop();
    }
    threads.shutdown();
    threads.awaitTermination(PATIENCE_SECONDS, SECONDS);
    for (Leaf leaf : leaves) {
      leaf.stop();
    }
  }
}
