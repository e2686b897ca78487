package io.deadlinebudget.spring.propagation;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A budgeted service on Netty, and the store that it calls. */
final class Shop implements AfterEachCallback {
  /** A request's deadline. It is far above the default timeout, so no test can mistake the two. */
  static final int DEADLINE_SECONDS = 1000;

  /** A cap that is far below the default timeout. */
  static final int CAP_SECONDS = 10;

  static final String CAPPED = "capped";
  static final String INHERITED = "inherited";
  static final String DEFAULT_TIMEOUT = "default timeout";

  /** The answers of the calls that the store holds. */
  final BlockingQueue<StreamObserver<String>> held = new LinkedBlockingQueue<>();

  private final List<Runnable> stops = new ArrayList<>();
  private final DeadlineBudgets budgets = DeadlineBudgets.builder("orders").build();
  private final Channel store = connect(server -> {}, budgets::configure, this::serve);

  /** Sends one request to {@code handler}. */
  Reply request(ServerCalls.UnaryMethod<String, String> handler) {
    return Reply.get(
        connect(budgets::configure, channel -> {}, handler),
        CallOptions.DEFAULT.withDeadlineAfter(DEADLINE_SECONDS, SECONDS));
  }

  /** Calls the store, which says where the call's deadline came from. */
  String budgetSent() {
    return ClientCalls.blockingUnaryCall(store, Methods.GET, CallOptions.DEFAULT, "budget");
  }

  /** Makes a call that lasts until the test answers it. */
  String heldCall() {
    return ClientCalls.blockingUnaryCall(store, Methods.GET, CallOptions.DEFAULT, "hold");
  }

  @Override
  public void afterEach(ExtensionContext context) {
    stops.forEach(Runnable::run);
  }

  /** The core's rig cannot do this, since Boot brings Netty unshaded. */
  private Channel connect(
      Consumer<ServerBuilder<?>> serverSetup,
      Consumer<ManagedChannelBuilder<?>> channelSetup,
      ServerCalls.UnaryMethod<String, String> handler) {
    NettyServerBuilder serverBuilder =
        NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    serverSetup.accept(serverBuilder);
    Server server = serverBuilder.addService(Handlers.get(handler)).build();
    try {
      server.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    NettyChannelBuilder channelBuilder =
        NettyChannelBuilder.forAddress(server.getListenSockets().get(0)).usePlaintext();
    channelSetup.accept(channelBuilder);
    ManagedChannel channel = channelBuilder.build();
    stops.add(channel::shutdownNow);
    stops.add(server::shutdownNow);
    return channel;
  }

  private void serve(String request, StreamObserver<String> response) {
    if (request.equals("hold")) {
      held.add(response);
    } else {
      long seconds = Budget.current().remaining().orElseThrow().toSeconds();
      Handlers.reply(
          response,
          seconds > DEADLINE_SECONDS / 2
              ? INHERITED
              : seconds > CAP_SECONDS ? DEFAULT_TIMEOUT : CAPPED);
    }
  }
}
