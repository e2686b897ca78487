package io.deadlinebudget.load.chain;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.load.chain.Contender.Role;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** Caller, gateway, middle and leaf, on Netty over loopback. Each run has a new chain. */
public final class Chain {
  /** Far longer than any deadline or fault, so only a hang takes this long. */
  static final long PATIENCE_SECONDS = 30;

  private final Contender contender;
  private final Workload workload;
  private final List<MethodDescriptor<Integer, Integer>> methods;
  private final ExecutorService leafThreads = Executors.newCachedThreadPool();
  private final List<Server> servers = new ArrayList<>();
  private final List<ManagedChannel> channels = new ArrayList<>();

  private Chain(Contender contender, Workload workload) {
    this.contender = contender;
    this.workload = workload;
    this.methods = Wire.methods(workload.methods().size());
  }

  /** Builds a chain, puts it through the conditions, takes it down and returns what it did. */
  public static Measurement run(Contender contender, Conditions conditions, long seed)
      throws IOException, InterruptedException {
    List<Request> requests = Request.plan(conditions, seed);
    Leaf leaf = new Leaf(conditions, requests);
    Chain chain = new Chain(contender, conditions.workload());
    try {
      Caller caller = chain.start(leaf);
      chain.send(requests, caller, leaf.begin());
    } finally {
      chain.stop();
      leaf.stop();
    }
    return Measurement.of(conditions, requests);
  }

  private Caller start(Leaf leaf) throws IOException, InterruptedException {
    Server next = serve(setup(Role.LEAF), loopback().executor(leafThreads), method -> leaf);
    for (Role role : List.of(Role.MIDDLE, Role.GATEWAY)) {
      Setup setup = setup(role);
      Caller onward = connect(setup, next);
      next = serve(setup, loopback().directExecutor(), method -> relay(method, onward));
    }
    return connect(setup(Role.CALLER), next);
  }

  /** The loop is open: a request goes out when it is due, whatever became of those before it. */
  private void send(List<Request> requests, Caller caller, long origin)
      throws InterruptedException {
    CountDownLatch open = new CountDownLatch(requests.size());
    for (Request request : requests) {
      long due = origin + request.due;
      Leaf.sleepUntil(due);
      request.lag = System.nanoTime() - due;
      CallOptions options =
          CallOptions.DEFAULT.withDeadlineAfter(request.deadline - request.lag, NANOSECONDS);
      caller
          .call(methods.get(request.method), options, request.id)
          .whenComplete(
              (answer, failure) -> {
                request.latency = System.nanoTime() - due;
                request.ok = failure == null;
                open.countDown();
              });
    }
    if (!open.await(PATIENCE_SECONDS, SECONDS)) {
      throw new IllegalStateException(open.getCount() + " calls hung in " + contender.name());
    }
  }

  private static ServerCalls.UnaryMethod<Integer, Integer> relay(
      MethodDescriptor<Integer, Integer> method, Caller onward) {
    return (request, response) ->
        onward
            .call(method, CallOptions.DEFAULT, request)
            .whenComplete(
                (answer, failure) -> {
                  if (failure == null) {
                    response.onNext(answer);
                    response.onCompleted();
                  } else {
                    response.onError(failure);
                  }
                });
  }

  private Setup setup(Role role) {
    return contender.factory().at(role, workload);
  }

  private static NettyServerBuilder loopback() {
    return NettyServerBuilder.forAddress(
        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
  }

  private Server serve(
      Setup setup,
      NettyServerBuilder builder,
      Function<MethodDescriptor<Integer, Integer>, ServerCalls.UnaryMethod<Integer, Integer>>
          handlers)
      throws IOException {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder(Wire.SERVICE);
    methods.forEach(m -> service.addMethod(m, ServerCalls.asyncUnaryCall(handlers.apply(m))));
    setup.server(builder);
    Server server = builder.addService(service.build()).build();
    servers.add(server);
    return server.start();
  }

  private Caller connect(Setup setup, Server server) throws InterruptedException {
    NettyChannelBuilder builder =
        NettyChannelBuilder.forAddress(server.getListenSockets().get(0))
            .usePlaintext()
            .directExecutor();
    setup.channel(builder);
    ManagedChannel channel = builder.build();
    channels.add(channel);
    for (ConnectivityState state; (state = channel.getState(true)) != ConnectivityState.READY; ) {
      CountDownLatch changed = new CountDownLatch(1);
      channel.notifyWhenStateChanged(state, changed::countDown);
      if (state == ConnectivityState.TRANSIENT_FAILURE
          || !changed.await(PATIENCE_SECONDS, SECONDS)) {
        throw new IllegalStateException("cannot connect to " + server.getListenSockets());
      }
    }
    return setup.around(Caller.on(channel));
  }

  /** Waits for work that outlived its caller, so that it counts here and not in the next run. */
  private void stop() throws InterruptedException {
    channels.forEach(ManagedChannel::shutdownNow);
    for (Server server : servers) {
      server.shutdownNow().awaitTermination(PATIENCE_SECONDS, SECONDS);
    }
    leafThreads.shutdown();
    leafThreads.awaitTermination(PATIENCE_SECONDS, SECONDS);
  }
}
