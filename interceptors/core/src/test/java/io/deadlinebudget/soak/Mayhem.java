package io.deadlinebudget.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.retry.PushingResolver;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.Status.Code;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Makes seeded calls of every kind in real time, with cancels, interrupts, deadlines, answers and
 * timers all within the same few milliseconds, and then checks that nothing is left of them. The
 * library runs on its own timers and threads, as it does in production.
 */
final class Mayhem {
  /** Pools and buffers may keep their last few calls. A leak keeps hundreds. */
  private static final int HOPS_KEPT_BY_POOLS = 40;

  private static final String CONFIG =
      ("{'loadBalancingConfig':[{'deadline_budget':{}}],"
              + "'methodConfig':[{'name':[{}],%s},{'name':[{'service':'shop.Store','method':'Put'},"
              + "{'service':'shop.Store','method':'Chat'}],%s},"
              + "{'name':[{'service':'shop.Store','method':'Wait'}],%s}]}")
          .formatted(
              Configs.retryPolicy(4, 1, ",'perAttemptRecvTimeout':'0.004s'"),
              Configs.hedgingPolicy(3, 1),
              Configs.hedgingPolicy(2, TimeUnit.MINUTES.toMillis(30)))
          .replace('\'', '"');

  final Checked checked = new Checked();
  final Tally tally = new Tally();

  /** The limits that callers were told had ended their calls. */
  final Map<Limit, LongAdder> verdicts = new ConcurrentHashMap<>();

  /** The priorities of the calls that were shed. */
  final Map<Priority, LongAdder> shed = new ConcurrentHashMap<>();

  private final Rig rig;
  private final ScheduledThreadPoolExecutor later = new ScheduledThreadPoolExecutor(1);
  final MoodyServer moody = new MoodyServer(later);
  final DeadlineBudgets budgets;
  private final Transport transport;
  private final Server server;

  Mayhem(Rig rig, Transport transport, UnaryOperator<DeadlineBudgets.Builder> settings) {
    this.rig = rig;
    this.transport = transport;
    later.setRemoveOnCancelPolicy(true);
    rig.afterwards(later::shutdownNow);
    budgets = settings.apply(DeadlineBudgets.builder("soak")).addListener(tally).build();
    server = startServer();
  }

  ManagedChannel newChannel() {
    return rig.channel(server, b -> budgets.configure(b, retries()).intercept(checked));
  }

  /** Returns a channel that steers among three servers, which share the budgets and permits. */
  ManagedChannel newChannelToReplicas() {
    PushingResolver resolver = new PushingResolver(rig, server, startServer(), startServer());
    resolver.onStart = () -> resolver.push(null);
    ManagedChannelBuilder<?> builder =
        NettyChannelBuilder.forTarget(PushingResolver.TARGET).usePlaintext();
    return rig.open(budgets.wrap(builder, retries()), b -> b.intercept(checked));
  }

  private Server startServer() {
    return rig.server(transport, budgets::configure, moody.service());
  }

  private static RetrySettings retries() {
    return RetrySettings.of(ServiceConfig.parse(CONFIG))
        .withBudget(RetryBudget.defaults().withTokensPerSuccess(3))
        .withPerCallBuffer(100);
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

  /** Makes one call, waits for its end, and checks that the end has a cause. */
  void call(Channel channel, long seed) {
    Caller caller = new Caller(channel, seed, later).call();
    caller.assertEndingHasACause();
    caller.verdict().map(Verdict::limit).ifPresent(limit -> count(verdicts, limit));
    caller.verdict().flatMap(Verdict::priority).ifPresent(priority -> count(shed, priority));
  }

  private static <K> void count(Map<K, LongAdder> counts, K key) {
    counts.computeIfAbsent(key, unused -> new LongAdder()).increment();
  }

  /** Makes one call while its channel shuts down, which may end it with any other failure too. */
  void callDuring(Runnable shutdown, Channel channel, long seed) {
    var unused =
        later.schedule(shutdown, new SplittableRandom(~seed).nextInt(3_000), TimeUnit.MICROSECONDS);
    Caller caller = new Caller(channel, seed, later).call();
    if (caller.code() == Code.OK || caller.code() == Code.DEADLINE_EXCEEDED) {
      caller.assertEndingHasACause();
    }
  }

  void assertNothingIsLeft() {
    assertThat(checked.violations).isEmpty();
    assertThat(checked.open).as("calls with no close").hasValue(0);
    Tally.awaitZero("attempts on the server", moody.open::get);
    Tally.awaitZero("hops with no end", tally.openHops::get);
    for (Gauge.Kind kind :
        List.of(
            Gauge.Kind.BUFFERED_BYTES, Gauge.Kind.ADMISSION_RUNNING, Gauge.Kind.ADMISSION_QUEUE)) {
      Tally.awaitZero(kind.name(), () -> tally.level(kind));
    }
    Tally.awaitZero(
        "hops that a timer, a queue or a listener still holds",
        () -> Math.max(0, tally.reachableHops() - HOPS_KEPT_BY_POOLS));
    assertThat(checked.violations).isEmpty();
  }
}
