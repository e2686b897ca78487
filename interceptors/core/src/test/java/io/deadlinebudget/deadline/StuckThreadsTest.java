package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A call ends by its deadline, whatever happens to a scheduler, an executor or a listener. */
class StuckThreadsTest {
  private static final HopPolicy SHORT_CAP = HopPolicy.defaults().withCap(ofMillis(100));

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final CountDownLatch testOver = new CountDownLatch(1);

  @AfterEach
  void releaseBlockedThreads() {
    testOver.countDown();
  }

  /** Starts a call whose first attempt fails and whose second succeeds. */
  private Reply retriedCall(
      Transport transport, DeadlineBudgets.Builder settings, long deadlineMillis) {
    store.script =
        call -> {
          if (call.number == 1) {
            call.fail(Status.UNAVAILABLE);
          } else {
            call.succeed();
          }
        };
    DeadlineBudgets budgets = settings.build();
    Channel channel =
        rig.channel(
            rig.server(transport, b -> {}, store.service()),
            b -> budgets.configure(b, Configs.retrying(2, 50)));
    return Reply.get(channel, CallOptions.DEFAULT.withDeadlineAfter(deadlineMillis, MILLISECONDS));
  }

  private ScheduledExecutorService schedulerThatStopsAtItsFirstTimer() {
    return new ScheduledThreadPoolExecutor(1) {
      @Override
      public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
        ScheduledFuture<?> lost = super.schedule(task, 1, TimeUnit.DAYS);
        shutdownNow();
        return lost;
      }
    };
  }

  @ParameterizedTest
  @EnumSource
  void aRetryGoesOutThoughTheSchedulerWasStoppedDuringItsBackoff(Transport transport) {
    var settings = rig.budgets("orders").scheduler(schedulerThatStopsAtItsFirstTimer());

    assertThat(retriedCall(transport, settings, 20_000).code()).isEqualTo(Status.Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aRetryGoesOutThoughTheSchedulerIsStuck(Transport transport) {
    ScheduledExecutorService stuck = Executors.newSingleThreadScheduledExecutor();
    rig.afterwards(stuck::shutdownNow);
    stuck.execute(() -> Handlers.await(testOver));

    assertThat(retriedCall(transport, rig.budgets("orders").scheduler(stuck), 20_000).code())
        .isEqualTo(Status.Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aRetryGoesOutThoughTheExecutorRefusesIt(Transport transport) {
    var settings =
        rig.budgets("orders")
            .executor(
                task -> {
                  throw new RejectedExecutionException();
                });

    assertThat(retriedCall(transport, settings, 20_000).code()).isEqualTo(Status.Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aCallEndsThoughTheExecutorDropsEveryTask(Transport transport) {
    Reply reply = retriedCall(transport, rig.budgets("orders").executor(task -> {}), 500);

    // The retry may not have been sent. If it was, the call has ended for that reason.
    assertThat(reply.code())
        .isIn(Status.Code.OK, Status.Code.UNAVAILABLE, Status.Code.DEADLINE_EXCEEDED);
    assertThat(reply.closes).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void aCapFiresThoughTheSchedulerWasStopped(Transport transport) {
    DeadlineBudgets budgets =
        rig.budgets("store")
            .inbound(SHORT_CAP)
            .scheduler(schedulerThatStopsAtItsFirstTimer())
            .build();

    Reply reply =
        Reply.get(
            rig.channel(rig.server(transport, budgets::configure, store.service())),
            CallOptions.DEFAULT);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.CAP);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void cancellationListenersThatBlockDelayNoOtherCap(boolean ownScheduler) {
    ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();
    rig.afterwards(scheduler::shutdownNow);
    var settings = rig.budgets("store").inbound(SHORT_CAP);
    DeadlineBudgets budgets = (ownScheduler ? settings.scheduler(scheduler) : settings).build();
    Thread test = Thread.currentThread();
    store.script =
        call ->
            call.context.addListener(
                unused -> {
                  if (!Thread.currentThread().equals(test)) {
                    Handlers.await(testOver);
                  }
                },
                Runnable::run);
    // With a direct executor, all calls start on one thread and so share one timer thread.
    Channel channel =
        rig.channel(
            rig.server(
                Transport.IN_PROCESS, b -> budgets.configure(b).directExecutor(), store.service()));

    for (int call = 0; call < 4; call++) {
      assertThat(Reply.get(channel, CallOptions.DEFAULT).verdict().limit()).isEqualTo(Limit.CAP);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aRetryGoesOutThoughAContainersSchedulerThrowsFromEveryMethod(Transport transport) {
    ScheduledExecutorService stopped =
        (ScheduledExecutorService)
            java.lang.reflect.Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {ScheduledExecutorService.class},
                (proxy, method, arguments) -> {
                  throw new IllegalStateException("managed by the container");
                });

    assertThat(retriedCall(transport, rig.budgets("orders").scheduler(stopped), 20_000).code())
        .isEqualTo(Status.Code.OK);
  }

  @Test
  void aRefusalThatTheListenerThrowsIsNotTakenForTheExecutors() {
    DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
    Channel channel = rig.virtualChannel(rig.virtualServer(store.service()), budgets::configure);
    AtomicInteger closes = new AtomicInteger();
    ClientCall.Listener<String> listener =
        new ClientCall.Listener<>() {
          @Override
          public void onClose(Status status, Metadata trailers) {
            closes.incrementAndGet();
            throw new RejectedExecutionException("the application's own pool is full");
          }
        };

    assertThatThrownBy(
            () ->
                channel
                    .newCall(Methods.GET, rig.within(-1).withExecutor(Runnable::run))
                    .start(listener, new Metadata()))
        .hasMessageContaining("own pool");

    assertThat(closes).hasValue(1);
  }

  @Test
  void aTimerThatIsCancelledLeavesNothingInTheApplicationsScheduler() {
    ScheduledThreadPoolExecutor scheduler = new ScheduledThreadPoolExecutor(1);
    scheduler.setRemoveOnCancelPolicy(true);
    rig.afterwards(scheduler::shutdownNow);

    try (Budget.Scope scope =
        rig.budgets("jobs").scheduler(scheduler).build().open("job", ofSeconds(60))) {
      assertThat(scheduler.getQueue()).hasSize(1);
    }

    assertThat(scheduler.getQueue()).isEmpty();
  }
}
