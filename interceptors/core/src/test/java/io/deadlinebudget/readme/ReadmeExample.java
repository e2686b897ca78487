package io.deadlinebudget.readme;

import static java.time.Duration.ofMillis;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** The README's wiring as a program: it calls a service that never answers, and says why not. */
public final class ReadmeExample {
  private ReadmeExample() {}

  public static void main(String[] args) throws IOException {
    Verdict verdict = run();
    System.out.println(verdict);
    if (verdict.limit() != Limit.DEFAULT) {
      throw new AssertionError("the default timeout did not end the call");
    }
  }

  static Verdict run() throws IOException {
    InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    BindableService silent =
        new HealthGrpc.HealthImplBase() {
          @Override
          public void check(
              HealthCheckRequest request, StreamObserver<HealthCheckResponse> reply) {}
        };
    Server backend = NettyServerBuilder.forAddress(loopback).addService(silent).build().start();
    Path path = Files.writeString(Files.createTempFile("store", ".json"), "{}");
    try {
      return call(
          NettyServerBuilder.forAddress(loopback),
          NettyChannelBuilder.forAddress(backend.getListenSockets().get(0)).usePlaintext(),
          silent,
          path);
    } finally {
      backend.shutdownNow();
      Files.delete(path);
    }
  }

  private static Verdict call(
      ServerBuilder<?> serverBuilder,
      ManagedChannelBuilder<?> channelBuilder,
      BindableService orders,
      Path path)
      throws IOException {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .reserve(Reserve.fraction(0.10))
            .inbound("shop.Orders/GetOrder", HopPolicy.defaults().withMinimum(ofMillis(20)))
            .outbound(HopPolicy.defaults().withDefaultTimeout(ofMillis(500)))
            .outbound("shop.Store/GetCached", HopPolicy.defaults().withCap(ofMillis(50)))
            .build();

    Server server = budgets.configure(serverBuilder).addService(orders).build().start();
    ManagedChannel store = budgets.wrap(channelBuilder, ServiceConfig.read(path)).build();

    try {
      var answer = HealthGrpc.newBlockingStub(store).check(HealthCheckRequest.getDefaultInstance());
      throw new AssertionError("a silent service answered " + answer);
    } catch (StatusRuntimeException e) {
      Verdict verdict = Verdict.from(e).orElseThrow();
      return verdict;
    } finally {
      store.shutdownNow();
      server.shutdownNow();
    }
  }
}
