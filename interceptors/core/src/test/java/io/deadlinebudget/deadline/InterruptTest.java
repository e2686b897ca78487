package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class InterruptTest {
  private static final HopPolicy INTERRUPT = HopPolicy.defaults().withInterrupt(true);

  @RegisterExtension final Rig rig = new Rig();
  private final ExecutorService twoThreads = Executors.newFixedThreadPool(2);
  private final Semaphore blocked = new Semaphore(0);
  private final Semaphore interrupted = new Semaphore(0);

  /** What the server's tasks left behind. A pool would hide an interrupt, by clearing it. */
  private final List<Object> leaks = new CopyOnWriteArrayList<>();

  private final Executor pool =
      task ->
          twoThreads.execute(
              () -> {
                try {
                  task.run();
                } catch (Throwable thrown) {
                  leaks.add(thrown);
                }
                if (Thread.interrupted()) {
                  leaks.add("an interrupt");
                }
              });

  @AfterEach
  void nothingLeaks() throws InterruptedException {
    // Both threads are between tasks once they have met.
    CountDownLatch met = new CountDownLatch(2);
    for (int i = 0; i < 2; i++) {
      twoThreads.execute(
          () -> {
            met.countDown();
            Handlers.await(met);
          });
    }
    boolean free = met.await(30, SECONDS);
    List<Object> leaked = List.copyOf(leaks);
    rig.close();
    twoThreads.shutdownNow();
    assertThat(free).as("both threads are free").isTrue();
    assertThat(leaked).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aPoolOfTwoRecoversAtTheCapAndTheCallersGetVerdicts(Transport transport) {
    HopPolicy interrupting = HopPolicy.defaults().withCap(ofMillis(100)).withInterrupt(true);
    Channel shop = serve(transport, onOurClock(interrupting), blocking());
    List<Reply> stuck = List.of(block(shop, CallOptions.DEFAULT), block(shop, CallOptions.DEFAULT));

    rig.advance(100);

    assertThat(stuck).allMatch(reply -> reply.verdict().limit() == Limit.CAP);
    assertThat(stuck).allMatch(reply -> reply.code() == Status.Code.DEADLINE_EXCEEDED);
    assertThat(Reply.get(shop, CallOptions.DEFAULT).code()).isEqualTo(Status.Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aFullPoolRecoversWhenItsCallersLeave(Transport transport) {
    Channel shop = serve(transport, rig.budgets("shop").inbound(INTERRUPT), blocking());
    CallOptions patient = CallOptions.DEFAULT.withDeadlineAfter(1000, SECONDS);
    List<Reply> stuck = List.of(block(shop, patient), block(shop, patient));

    stuck.forEach(reply -> reply.call.cancel("gone", null));

    assertThat(Reply.get(shop, patient).code()).isEqualTo(Status.Code.OK);
  }

  @Test
  void atTheCallersDeadlineTheInterruptIsReportedAsATimeoutWithAVerdict() throws Exception {
    DeadlineBudgets budgets = onOurClock(INTERRUPT).build();
    Channel shop =
        rig.virtualChannel(
            rig.virtualServer(server -> budgets.configure(server.executor(pool)), blocking()));
    Reply reply = block(shop, rig.within(100));

    rig.advance(100);

    assertThat(reply.code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(interrupted.tryAcquire(30, SECONDS)).isTrue();
    Outcome outcome = rig.heard.awaitEnded(Hop.Kind.INBOUND, 1).get(0).outcome();
    assertThat(outcome.code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(outcome.verdict().map(Verdict::stage)).contains(Verdict.Stage.RUNNING);
  }

  @Test
  void aStreamThatWaitedForAdmissionIsInterruptedOnTheThreadThatItGot() throws Exception {
    BlockingQueue<StreamObserver<String>> first = new LinkedBlockingQueue<>();
    ServerServiceDefinition chat =
        Handlers.service(
            Methods.CHAT,
            ServerCalls.asyncBidiStreamingCall(
                response -> {
                  first.add(response);
                  if (rig.heard.started.size() > 1) {
                    blockForEver();
                  }
                  return new Ignoring();
                }));
    Channel shop =
        serve(
            Transport.NETTY,
            rig.budgets("shop")
                .inbound(INTERRUPT)
                .admission(Admission.concurrency(1).withStreams(true)),
            chat);
    Reply.open(shop, Methods.CHAT, CallOptions.DEFAULT);
    StreamObserver<String> holder = first.take();
    Reply second = Reply.open(shop, Methods.CHAT, CallOptions.DEFAULT);
    while (rig.heard.level(Gauge.Kind.ADMISSION_QUEUE) < 1) {
      Thread.sleep(1);
    }
    holder.onCompleted();
    blocked.acquire();

    second.call.cancel("gone", null);

    assertThat(interrupted.tryAcquire(30, SECONDS)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"not asked for", "observed", "answered"})
  void aHandlerIsLeftAlone(String why) throws Exception {
    DeadlineBudgets.Builder settings =
        rig.budgets("shop")
            .inbound(INTERRUPT)
            .inbound("shop.Store/Get", INTERRUPT.withInterrupt(!why.equals("not asked for")))
            .mode(why.equals("observed") ? Mode.OBSERVE : Mode.ENFORCE);

    assertThat(isInterrupted(Transport.NETTY, settings.build(), pool, why.equals("answered")))
        .isFalse();
  }

  @Test
  void aHandlerOnAPoolIsInterruptedInTheSameCircumstances() throws Exception {
    DeadlineBudgets budgets = rig.budgets("shop").inbound(INTERRUPT).build();

    assertThat(isInterrupted(Transport.NETTY, budgets, pool, false)).isTrue();
    assertThat(budgets.warnings()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aTransportsThreadIsNeverInterruptedAndAWarningSaysSo(Transport transport) throws Exception {
    DeadlineBudgets budgets = rig.budgets("shop").inbound(INTERRUPT).build();

    assertThat(isInterrupted(transport, budgets, Runnable::run, false)).isFalse();
    assertThat(budgets.warnings().toString()).contains("$.inbound.*.interrupt", "transport");
  }

  @ParameterizedTest
  @EnumSource
  void anInterruptThatRacesWithTheHandlersReturnNeverLeaks(Transport transport) throws Exception {
    Random random = new Random(transport.name().hashCode());
    BlockingQueue<Context.CancellableContext> running = new LinkedBlockingQueue<>();
    ServerServiceDefinition brief =
        Handlers.get(
            (nanos, never) -> {
              running.add(Cancellable.CONTEXT.get());
              LockSupport.parkNanos(Long.parseLong(nanos));
            });
    DeadlineBudgets budgets = DeadlineBudgets.builder("shop").inbound(INTERRUPT).build();
    Channel shop =
        rig.channel(
            rig.server(
                transport,
                server -> budgets.configure(server.executor(pool)).intercept(new Cancellable()),
                brief));

    for (int round = 0; round < 300; round++) {
      Reply reply =
          Reply.open(shop, Methods.GET, CallOptions.DEFAULT)
              .finish(String.valueOf(random.nextInt(200_000)));
      Context.CancellableContext context = running.take();
      LockSupport.parkNanos(random.nextInt(100_000));
      context.cancel(null);
      reply.call.cancel("over", null);
      assertThat(reply.code()).isEqualTo(Status.Code.CANCELLED);
    }
  }

  @ParameterizedTest
  @EnumSource
  void anEntryInterruptsTheThreadThatOpenedItUntilThatLeaves(Mode mode) {
    DeadlineBudgets budgets =
        rig.virtualBudgets("shop")
            .mode(mode)
            .policy(BudgetPolicy.parse("{\"entries\": {\"job\": {\"interrupt\": true}}}"))
            .build();

    try (Budget.Scope job = budgets.open("job", ofMillis(100))) {
      rig.advance(100);
      assertThat(Thread.currentThread().isInterrupted()).isEqualTo(mode == Mode.ENFORCE);
      assertThat(Verdict.from(job.failure()).map(Verdict::method)).contains("job");
    }
    budgets.open("job", ofMillis(100)).closeAfter(() -> completedFuture("in time")).join();
    assertThat(budgets.warnings()).isEmpty();
    try (Budget.Scope job = budgets.open("job", ofMillis(100))) {
      job.leave();
      rig.advance(100);
    }

    assertThat(Thread.interrupted()).isFalse();
    assertThat(budgets.warnings().toString().contains("job ran out of time after it had left"))
        .isEqualTo(mode == Mode.ENFORCE);
  }

  @Test
  void withNoInterruptAHandlersLateSocketTimeoutIsNotSwallowed() throws Exception {
    RuntimeException own = new IllegalStateException(new SocketTimeoutException("Read timed out"));
    CountDownLatch cut = new CountDownLatch(1);
    BlockingQueue<Throwable> logged = new LinkedBlockingQueue<>();
    ServerInterceptor outer =
        Handlers.aroundHalfClose((call, halfClose) -> logged.add(catchThrowable(halfClose::run)));
    DeadlineBudgets budgets = onOurClock(HopPolicy.defaults().withCap(ofMillis(100))).build();
    Channel shop =
        rig.channel(
            rig.server(
                Transport.IN_PROCESS,
                server -> budgets.configure(server.executor(pool)).intercept(outer),
                Handlers.answering(
                    request -> {
                      blocked.release();
                      Handlers.await(cut);
                      throw own;
                    })));
    Reply reply = block(shop, CallOptions.DEFAULT);

    rig.advance(100);
    cut.countDown();

    assertThat(reply.code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(logged.poll(10, SECONDS)).isSameAs(own);
  }

  @Test
  void aScopeRefusesTheSetting() {
    assertThatThrownBy(() -> Budget.current().open("pricing", INTERRUPT))
        .hasMessageContaining("pricing is a scope");
  }

  /** Cancels a running handler's Context, which is when any interrupt is sent, and asks it. */
  private boolean isInterrupted(
      Transport transport, DeadlineBudgets budgets, Executor executor, boolean answersFirst)
      throws Exception {
    CompletableFuture<Boolean> flag = new CompletableFuture<>();
    ServerServiceDefinition service =
        Handlers.get(
            (request, response) -> {
              if (answersFirst) {
                Handlers.reply(response, "done");
              }
              Cancellable.CONTEXT.get().cancel(null);
              flag.complete(Thread.currentThread().isInterrupted());
            });
    Reply.get(
        rig.channel(
            rig.server(
                transport,
                server -> budgets.configure(server.executor(executor)).intercept(new Cancellable()),
                service)),
        CallOptions.DEFAULT);
    return flag.get(30, SECONDS);
  }

  /** Caps follow the test's clock, so a caller on Netty must send no deadline. */
  private DeadlineBudgets.Builder onOurClock(HopPolicy policy) {
    return rig.virtualBudgets("shop").inbound(policy);
  }

  private Channel serve(
      Transport transport, DeadlineBudgets.Builder settings, ServerServiceDefinition service) {
    DeadlineBudgets budgets = settings.build();
    return rig.channel(
        rig.server(transport, server -> budgets.configure(server.executor(pool)), service));
  }

  private ServerServiceDefinition blocking() {
    return Handlers.answering(request -> request.equals("block") ? blockForEver() : request);
  }

  private Reply block(Channel shop, CallOptions options) {
    Reply reply = Reply.open(shop, Methods.GET, options).finish("block");
    blocked.acquireUninterruptibly();
    return reply;
  }

  /** Treats an interrupt as handlers usually do: it sets the flag again, and throws. */
  private String blockForEver() {
    blocked.release();
    try {
      new CountDownLatch(1).await();
      return "never";
    } catch (InterruptedException e) {
      interrupted.release();
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  /** Lets a test cancel a call's Context at an exact point. */
  private static final class Cancellable implements ServerInterceptor {
    static final Context.Key<Context.CancellableContext> CONTEXT = Context.key("cancellable");

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
        ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
      Context.CancellableContext context = Context.current().withCancellation();
      return Contexts.interceptCall(context.withValue(CONTEXT, context), call, headers, next);
    }
  }

  private static final class Ignoring implements StreamObserver<String> {
    @Override
    public void onNext(String message) {}

    @Override
    public void onError(Throwable failure) {}

    @Override
    public void onCompleted() {}
  }
}
