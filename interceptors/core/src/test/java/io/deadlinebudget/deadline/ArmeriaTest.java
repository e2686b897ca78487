package io.deadlinebudget.deadline;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.linecorp.armeria.common.grpc.GrpcSerializationFormats;
import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.grpc.GrpcService;
import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@code serverInterceptor()} on Armeria, on its event loop and on its blocking executor. */
class ArmeriaTest {
  private static final Metadata.Key<String> NAME =
      Metadata.Key.of("name", Metadata.ASCII_STRING_MARSHALLER);

  @RegisterExtension final Rig rig = new Rig();
  private final BlockingQueue<Started> started = new LinkedBlockingQueue<>();

  /** What a handler found on its thread. */
  private record Started(
      StreamObserver<String> response,
      Context context,
      Duration remaining,
      String name,
      boolean onEventLoop,
      String thread) {}

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theCallersDeadlineHoldsAndItsLeavingCancelsTheContext(boolean blocking) throws Exception {
    Channel shop = serve(rig.budgets("shop"), blocking, this::note);

    Reply reply = Reply.get(shop, CallOptions.DEFAULT.withDeadlineAfter(1000, SECONDS));

    Started handler = started.take();
    assertThat(handler.remaining.toSeconds()).isBetween(900L, 1000L);
    Context handedOff = handler.context.call(() -> Budget.current().handOff());
    CountDownLatch cancelled = new CountDownLatch(1);
    handedOff.addListener(unused -> cancelled.countDown(), Runnable::run);
    reply.call.cancel("gone", null);
    assertThat(cancelled.await(30, SECONDS)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallThatWaitedRunsWhereArmeriaWouldRunItInItsOwnContext(boolean blocking) throws Exception {
    Channel shop =
        serve(rig.budgets("shop").admission(Admission.concurrency(1)), blocking, this::note);
    call(shop, "first");
    Started first = started.take();
    Reply second = call(shop, "second");
    while (rig.heard.level(Gauge.Kind.ADMISSION_QUEUE) < 1) {
      Thread.sleep(1);
    }
    assertThat(started).isEmpty();

    Handlers.reply(first.response, "done");

    Started waited = started.take();
    assertThat(waited.name).isEqualTo("second");
    assertThat(waited.onEventLoop).isEqualTo(first.onEventLoop).isEqualTo(!blocking);
    assertThat(waited.thread).startsWith("armeria-");
    assertThat(waited.remaining).isPositive();
    Handlers.reply(waited.response, "done");
    assertThat(second.code()).isEqualTo(Status.Code.OK);
  }

  @Test
  void aHandlerOnTheBlockingExecutorIsInterruptedAtItsCap() throws Exception {
    CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
    Channel shop =
        serve(
            interrupting(),
            true,
            (request, response) -> {
              note(request, response);
              Handlers.await(new CountDownLatch(1));
              interrupted.complete(Thread.currentThread().isInterrupted());
            });
    Reply reply = call(shop, "stuck");
    started.take();

    rig.advance(100);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.CAP);
    assertThat(interrupted.get(30, SECONDS)).isTrue();
  }

  @Test
  void theEventLoopIsNeverInterrupted() throws Exception {
    CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
    Channel shop =
        serve(
            interrupting(),
            false,
            (request, response) -> {
              rig.advance(100);
              interrupted.complete(Thread.currentThread().isInterrupted());
            });

    assertThat(call(shop, "slow").verdict().limit()).isEqualTo(Limit.CAP);
    assertThat(interrupted.get(30, SECONDS)).isFalse();
  }

  private DeadlineBudgets.Builder interrupting() {
    return rig.virtualBudgets("shop")
        .inbound(HopPolicy.defaults().withCap(Duration.ofMillis(100)).withInterrupt(true));
  }

  private void note(String request, StreamObserver<String> response) {
    ServiceRequestContext armeria = ServiceRequestContext.current();
    started.add(
        new Started(
            response,
            Context.current(),
            Budget.current().remaining().orElseThrow(),
            armeria.request().headers().get(NAME.name()),
            armeria.eventLoop().inEventLoop(),
            Thread.currentThread().getName()));
  }

  private static Reply call(Channel shop, String name) {
    Metadata headers = new Metadata();
    headers.put(NAME, name);
    Reply reply = Reply.start(shop, Methods.GET, CallOptions.DEFAULT, headers);
    reply.call.request(1);
    return reply.finish("request");
  }

  @SuppressWarnings("FutureReturnValueIgnored") // No test has to wait for the server to stop.
  private Channel serve(
      DeadlineBudgets.Builder settings,
      boolean blocking,
      ServerCalls.UnaryMethod<String, String> handler) {
    GrpcService service =
        GrpcService.builder()
            .addService(Handlers.get(handler))
            .intercept(settings.build().serverInterceptor())
            .supportedSerializationFormats(GrpcSerializationFormats.PROTO)
            .useBlockingTaskExecutor(blocking)
            .build();
    Server server =
        Server.builder()
            .http(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
            .service(service)
            .build();
    server.start().join();
    rig.afterwards(() -> server.stop());
    return rig.open(
        NettyChannelBuilder.forAddress(server.activePort().localAddress()).usePlaintext(),
        channel -> {});
  }
}
