package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A blocking stub wakes only for its own executor, so every ending must get there. */
class BlockingStubTest {
  enum Disturbance {
    DEADLINE(Code.UNAVAILABLE),
    CONTEXT_CANCEL(Code.CANCELLED),
    INTERRUPT(Code.CANCELLED),
    SHUTDOWN(Code.UNAVAILABLE),
    SHUTDOWN_NOW(Code.UNAVAILABLE);

    final Code result;

    Disturbance(Code result) {
      this.result = result;
    }
  }

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  @ParameterizedTest
  @EnumSource
  void aDisturbanceDuringTheBackoffEndsTheCallOnce(Disturbance disturbance) throws Exception {
    for (Transport transport : Transport.values()) {
      Status status = disturb(transport, disturbance);

      assertThat(status.getCode()).isEqualTo(disturbance.result);
      assertThat(rig.time.pendingTimers()).isZero();
    }
    assertThat(store.calls).hasSize(2);
    assertThat(rig.heard.ended).hasSize(2);
  }

  private Status disturb(Transport transport, Disturbance disturbance) throws Exception {
    CountDownLatch backingOff = new CountDownLatch(1);
    BlockingQueue<Runnable> posted = new LinkedBlockingQueue<>();
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .addListener(
                new BudgetListener() {
                  @Override
                  public void onRetryDecision(Hop hop, RetryDecision decision) {
                    backingOff.countDown();
                    if (disturbance == Disturbance.DEADLINE && decision.allowed()) {
                      // The stub's thread is busy here while both backoff and deadline pass.
                      rig.advance(60_000);
                    }
                  }
                })
            .executor(posted::add)
            .build();
    store.script = call -> call.fail(Status.UNAVAILABLE.withDescription("db down"));
    ManagedChannel channel =
        rig.channel(
            rig.server(transport, b -> {}, store.service()),
            builder -> budgets.configure(builder, Configs.retrying(5, 1000)));
    Context.CancellableContext context = Context.current().withCancellation();
    CompletableFuture<Status> result = new CompletableFuture<>();
    Runnable call =
        () -> {
          try {
            ClientCalls.blockingUnaryCall(channel, Methods.GET, CallOptions.DEFAULT, "request");
            result.complete(Status.OK);
          } catch (StatusRuntimeException e) {
            result.complete(e.getStatus());
          }
        };
    Thread caller = new Thread(context.wrap(call));
    caller.start();
    Handlers.await(backingOff);

    switch (disturbance) {
      case DEADLINE -> {}
      case CONTEXT_CANCEL -> context.cancel(null);
      case INTERRUPT -> caller.interrupt();
      case SHUTDOWN, SHUTDOWN_NOW -> {
        var unused =
            disturbance == Disturbance.SHUTDOWN ? channel.shutdown() : channel.shutdownNow();
        channel.awaitTermination(30, TimeUnit.SECONDS);
        rig.advance(1000);
        assertThat(result.get().getDescription()).contains("Channel shutdown", "db down");
      }
    }
    Status status = result.get();
    assertThat(posted).isEmpty();
    return status;
  }

  @ParameterizedTest
  @EnumSource
  void interceptorsBeneathTheWrapperSeeALosingHedgeClose(Transport transport) throws Exception {
    CountDownLatch closed = new CountDownLatch(2);
    ClientInterceptor beneath =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
              @Override
              public void start(Listener<A> listener, Metadata headers) {
                super.start(
                    new SimpleForwardingClientCallListener<>(listener) {
                      @Override
                      public void onClose(Status status, Metadata trailers) {
                        closed.countDown();
                        super.onClose(status, trailers);
                      }
                    },
                    headers);
              }
            };
          }
        };
    store.script =
        call -> {
          if (call.headers.containsKey(Backend.PREVIOUS)) {
            call.succeed();
          }
        };
    Channel channel =
        rig.channel(
            rig.server(transport, b -> {}, store.service()),
            b ->
                rig.budgets("orders")
                    .build()
                    .configure(b.intercept(beneath), Configs.hedging(2, 1)));

    ClientCalls.blockingUnaryCall(channel, Methods.GET, CallOptions.DEFAULT, "request");

    assertThat(closed.await(30, TimeUnit.SECONDS)).isTrue();
  }
}
