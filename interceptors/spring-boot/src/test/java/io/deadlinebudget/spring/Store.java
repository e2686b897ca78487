package io.deadlinebudget.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.grpc.BindableService;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** A backend that counts the attempts that reach it. */
final class Store implements BindableService {
  /** Answers with the seconds of budget that it received, or "none". */
  static final String BUDGET = "shop.Store/Budget";

  static final String FAIL = "shop.Store/Fail";
  static final String STALL = "shop.Store/Stall";

  final AtomicInteger attempts = new AtomicInteger();

  /** Serves on loopback with plain gRPC. */
  Server start() throws IOException {
    return NettyServerBuilder.forAddress(
            new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0))
        .addService(this)
        .build()
        .start();
  }

  @Override
  public ServerServiceDefinition bindService() {
    return Calls.service(
        "shop.Store",
        Map.of(
            "Budget",
            (request, reply) -> answer(reply, secondsLeft()),
            "Fail",
            (request, reply) -> {
              attempts.incrementAndGet();
              reply.onError(Status.UNAVAILABLE.withDescription("down").asException());
            },
            "Stall",
            (request, reply) -> {},
            "StallOnce",
            (request, reply) -> {
              if (attempts.incrementAndGet() > 1) {
                answer(reply, "answered");
              }
            }));
  }

  static void answer(StreamObserver<String> reply, String text) {
    reply.onNext(text);
    reply.onCompleted();
  }

  private static String secondsLeft() {
    Deadline deadline = Context.current().getDeadline();
    return deadline == null ? "none" : String.valueOf(deadline.timeRemaining(MILLISECONDS) / 1e3);
  }
}
