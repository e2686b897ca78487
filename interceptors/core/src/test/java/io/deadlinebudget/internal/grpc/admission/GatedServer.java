package io.deadlinebudget.internal.grpc.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.internal.admission.MethodLoad;
import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** A real server and channel, whose admission runs on a virtual clock. */
final class GatedServer implements AutoCloseable {
  enum Wiring {
    IN_PROCESS,
    /** In-process, with every callback on the calling thread. */
    DIRECT,
    NETTY
  }

  private final Rig rig = new Rig();
  final VirtualTime time = rig.time;
  final Recorder heard = rig.heard;
  final AtomicInteger parsed = new AtomicInteger();
  private final MethodDescriptor<String, String> method;
  private final Channel channel;

  GatedServer(
      Wiring wiring,
      DeadlineBudgets.Builder settings,
      String name,
      MethodDescriptor.MethodType type,
      ServerCallHandler<String, String> handler) {
    // A client flushes the headers of a streaming call at once, so it can be slow with the rest.
    method = Methods.of(name, MethodDescriptor.MethodType.BIDI_STREAMING);
    MethodDescriptor<String, String> served =
        method.toBuilder().setType(type).setRequestMarshaller(counting()).build();
    ServerServiceDefinition service =
        ServerServiceDefinition.builder(served.getServiceName()).addMethod(served, handler).build();
    DeadlineBudgets budgets =
        settings.ticker(time.ticker()).scheduler(time.scheduler()).addListener(heard).build();
    Server server =
        switch (wiring) {
          case IN_PROCESS -> rig.server(Transport.IN_PROCESS, budgets::configure, service);
          case DIRECT -> rig.virtualServer(budgets::configure, service);
          case NETTY -> rig.server(Transport.NETTY, budgets::configure, service);
        };
    channel = wiring == Wiring.DIRECT ? rig.virtualChannel(server) : rig.channel(server);
  }

  /** Starts a call and sends nothing but its headers. */
  Reply open() {
    return Reply.open(channel, method, CallOptions.DEFAULT);
  }

  Reply send(String request) {
    return open().finish(request);
  }

  int level(Gauge.Kind kind) {
    return (int) heard.level(kind);
  }

  void awaitLevels(int running, int waiting) {
    await(
        running + " running and " + waiting + " waiting",
        () ->
            level(Gauge.Kind.ADMISSION_RUNNING) == running
                && level(Gauge.Kind.ADMISSION_QUEUE) == waiting);
  }

  /** Waits until no permit is held, nobody waits and no timer is left. */
  void awaitIdle() {
    awaitLevels(0, 0);
    time.advance(Duration.ofNanos(MethodLoad.SHORTEST_LEASE));
    await("no timers", () -> time.pendingTimers() == 0);
  }

  static void await(String what, BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(System.nanoTime() - start).as(what).isLessThan(SECONDS.toNanos(20));
      LockSupport.parkNanos(MILLISECONDS.toNanos(1));
    }
  }

  @Override
  public void close() {
    rig.close();
  }

  private MethodDescriptor.Marshaller<String> counting() {
    return new MethodDescriptor.Marshaller<>() {
      @Override
      public InputStream stream(String value) {
        return method.streamRequest(value);
      }

      @Override
      public String parse(InputStream stream) {
        parsed.incrementAndGet();
        return method.parseRequest(stream);
      }
    };
  }
}
