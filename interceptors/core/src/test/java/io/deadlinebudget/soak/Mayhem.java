package io.deadlinebudget.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Makes seeded calls of every kind in real time, with cancels, interrupts, deadlines, answers and
 * timers all within the same few milliseconds, and then checks that nothing is left of them.
 */
final class Mayhem {
  private static final List<MethodDescriptor<String, String>> STREAMS =
      List.of(Methods.LIST, Methods.UPLOAD, Methods.CHAT);
  private static final String CONFIG =
      ("{'methodConfig':[{'name':[{}],%s},{'name':[{'service':'shop.Store','method':'Put'},"
              + "{'service':'shop.Store','method':'Chat'}],%s}]}")
          .formatted(
              Configs.retryPolicy(4, 1, ",'perAttemptRecvTimeout':'0.004s'"),
              Configs.hedgingPolicy(3, 1))
          .replace('\'', '"');

  final Checked checked = new Checked();
  final Tally tally = new Tally();

  private final Rig rig;
  private final ScheduledThreadPoolExecutor timers = new ScheduledThreadPoolExecutor(1);
  private final ScheduledThreadPoolExecutor later = new ScheduledThreadPoolExecutor(1);
  private final MoodyServer moody = new MoodyServer(later);
  private final DeadlineBudgets budgets;
  private final Server server;

  Mayhem(Rig rig, Transport transport, UnaryOperator<DeadlineBudgets.Builder> settings) {
    this.rig = rig;
    timers.setRemoveOnCancelPolicy(true);
    rig.afterwards(timers::shutdownNow);
    rig.afterwards(later::shutdownNow);
    budgets =
        settings
            .apply(DeadlineBudgets.builder("soak"))
            .scheduler(timers)
            .addListener(tally)
            .build();
    server = rig.server(transport, budgets::configure, moody.service());
  }

  ManagedChannel newChannel() {
    RetrySettings retries =
        RetrySettings.of(ServiceConfig.parse(CONFIG))
            .withBudget(RetryBudget.defaults().withTokensPerSuccess(3))
            .withPerCallBuffer(100);
    return rig.channel(server, b -> budgets.configure(b, retries).intercept(checked));
  }

  /** Runs {@code rounds} numbered rounds on a few threads. */
  void play(int rounds, int threads, Consumer<Integer> round) throws Exception {
    AtomicInteger next = new AtomicInteger();
    ExecutorService callers = Executors.newFixedThreadPool(threads);
    try {
      Runnable caller =
          () -> {
            for (int n = next.getAndIncrement(); n < rounds; n = next.getAndIncrement()) {
              round.accept(n);
            }
          };
      for (Future<?> done :
          callers.invokeAll(Collections.nCopies(threads, Executors.callable(caller)))) {
        done.get();
      }
    } finally {
      callers.shutdownNow();
    }
  }

  /** Makes one call and waits for its end. */
  void call(Channel plain, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    Channel channel =
        ClientInterceptors.intercept(
            plain,
            MetadataUtils.newAttachHeadersInterceptor(
                Backend.metadata(MoodyServer.SEED, Long.toString(random.nextLong()))));
    long micros = random.nextInt(4) == 0 ? random.nextInt(4_000) : random.nextInt(20_000, 60_000);
    CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(micros, TimeUnit.MICROSECONDS);
    MethodDescriptor<String, String> unary = random.nextBoolean() ? Methods.GET : Methods.PUT;
    try (Context.CancellableContext context = Context.current().withCancellation()) {
      if (random.nextInt(8) == 0) {
        soon(random, () -> context.cancel(null));
      }
      switch (random.nextInt(4)) {
        case 0, 1 -> context.run(() -> blocking(channel, unary, options, random));
        case 2 -> context.run(() -> async(channel, unary, options, random));
        default ->
            context.run(() -> async(channel, STREAMS.get(random.nextInt(3)), options, random));
      }
    }
  }

  void soon(SplittableRandom random, Runnable disturbance) {
    var unused = later.schedule(disturbance, random.nextInt(3000), TimeUnit.MICROSECONDS);
  }

  private void blocking(
      Channel channel,
      MethodDescriptor<String, String> method,
      CallOptions options,
      SplittableRandom random) {
    AtomicReference<Thread> target = new AtomicReference<>(Thread.currentThread());
    if (random.nextInt(8) == 0) {
      soon(
          random,
          () -> {
            synchronized (target) {
              Optional.ofNullable(target.get()).ifPresent(Thread::interrupt);
            }
          });
    }
    try {
      assertThat(ClientCalls.blockingUnaryCall(channel, method, options, "request"))
          .isEqualTo("answer");
    } catch (StatusRuntimeException e) {
      assertThat(e.getStatus().getCode()).isNotEqualTo(Code.OK);
    } finally {
      synchronized (target) {
        target.set(null);
      }
      Thread.interrupted();
    }
  }

  private void async(
      Channel channel,
      MethodDescriptor<String, String> method,
      CallOptions options,
      SplittableRandom random) {
    Reply reply = Reply.open(channel, method, options);
    int extra = method.getType().clientSendsOneMessage() ? 0 : random.nextInt(10);
    for (int i = 0; i < extra; i++) {
      var unused = reply.call.isReady();
      reply.call.sendMessage("0123456789");
    }
    reply.finish("request");
    if (random.nextInt(8) == 0) {
      soon(random, () -> reply.call.cancel("left", null));
    }
    if (reply.code() == Code.OK) {
      assertThat(reply.messages).containsExactly("answer");
    }
  }

  void assertNothingIsLeft() {
    assertThat(checked.violations).isEmpty();
    assertThat(checked.open).as("calls with no close").hasValue(0);
    Tally.awaitZero("attempts on the server", moody.open::get);
    Tally.awaitZero("hops with no end", tally.openHops::get);
    Tally.awaitZero("timers", () -> timers.getQueue().size());
    for (Gauge.Kind kind :
        List.of(
            Gauge.Kind.BUFFERED_BYTES, Gauge.Kind.ADMISSION_RUNNING, Gauge.Kind.ADMISSION_QUEUE)) {
      Tally.awaitZero(kind.name(), () -> tally.level(kind));
    }
    assertThat(checked.violations).isEmpty();
  }

  /** Holds while channels stay open. A transport that is torn down may end a call with any code. */
  void assertOnlyScriptedEndings() {
    assertThat(checked.endings.keySet())
        .isSubsetOf(Code.OK, Code.UNAVAILABLE, Code.CANCELLED, Code.DEADLINE_EXCEEDED);
  }
}
