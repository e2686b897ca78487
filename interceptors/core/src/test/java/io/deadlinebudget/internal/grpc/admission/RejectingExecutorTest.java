package io.deadlinebudget.internal.grpc.admission;

import static io.deadlinebudget.internal.grpc.admission.GatedServer.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Server;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status.Code;
import io.grpc.stub.ServerCalls;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class RejectingExecutorTest {
  @RegisterExtension final Rig rig = new Rig();

  /** The listener hears nothing of the cancellations, and the handlers never close their calls. */
  @Test
  void permitsComeBackThoughTheServersExecutorRejectedTheCancellations() throws Exception {
    AtomicBoolean full = new AtomicBoolean();
    AtomicInteger rejected = new AtomicInteger();
    ExecutorService threads = Executors.newCachedThreadPool();
    rig.afterwards(threads::shutdownNow);
    Executor bounded =
        task -> {
          if (full.get()) {
            rejected.incrementAndGet();
            throw new RejectedExecutionException("the test's executor is full");
          }
          threads.execute(task);
        };
    Semaphore dropped = new Semaphore(0);
    ServerCallHandler<String, String> handler =
        ServerCalls.asyncUnaryCall(
            (request, reply) -> {
              if (request.equals("drop")) {
                dropped.release();
              } else {
                reply.onNext(request);
                reply.onCompleted();
              }
            });
    DeadlineBudgets budgets =
        rig.virtualBudgets("shop")
            .admission(Admission.concurrency(2))
            .inbound(HopPolicy.defaults().withCap(Duration.ofMillis(100)))
            .build();
    Server server =
        rig.server(
            Transport.NETTY,
            builder -> budgets.configure(builder.executor(bounded)),
            ServerServiceDefinition.builder("shop.Store").addMethod(Methods.GET, handler).build());
    Channel channel = rig.channel(server);
    List<Reply> calls = List.of(send(channel, "drop"), send(channel, "drop"));
    dropped.acquire(2);

    full.set(true);
    calls.forEach(call -> call.call.cancel("gave up", null));
    await("a rejection", () -> rejected.get() > 0);
    await(
        "free permits",
        () -> {
          rig.advance(50);
          return rig.heard.level(Gauge.Kind.ADMISSION_RUNNING) == 0;
        });
    full.set(false);

    assertThat(send(rig.channel(server), "answer").code()).isEqualTo(Code.OK);
  }

  private static Reply send(Channel channel, String request) {
    return Reply.open(channel, Methods.GET, CallOptions.DEFAULT).finish(request);
  }
}
