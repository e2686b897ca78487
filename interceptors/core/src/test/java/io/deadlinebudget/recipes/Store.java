package io.deadlinebudget.recipes;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Rig;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;

/**
 * A downstream service in virtual time, behind a budgeted channel. It answers with its request,
 * after the delay that a test has set for that request.
 */
final class Store {
  /** The budget that each call arrived with. */
  final List<Duration> budgets = new CopyOnWriteArrayList<>();

  /** Gains a permit for each call that waits for its delay. */
  final Semaphore waiting = new Semaphore(0);

  /** Gains a permit for each delayed call that has ended. */
  final Semaphore ended = new Semaphore(0);

  private final Map<String, Duration> delays = new ConcurrentHashMap<>();
  private final Rig rig;
  private final Channel channel;

  Store(Rig rig, DeadlineBudgets caller) {
    this.rig = rig;
    this.channel =
        rig.virtualChannel(rig.virtualServer(Handlers.get(this::serve)), caller::configure);
  }

  void delay(String request, Duration delay) {
    delays.put(request, delay);
  }

  String get(String request) {
    return ClientCalls.blockingUnaryCall(channel, Methods.GET, CallOptions.DEFAULT, request);
  }

  /** Moves the clock on from another thread, once a delayed call has arrived. */
  CompletableFuture<Void> whenWaitingAdvance(long millis) {
    return CompletableFuture.runAsync(
        () -> {
          waiting.acquireUninterruptibly();
          rig.advance(millis);
        });
  }

  private void serve(String request, StreamObserver<String> response) {
    budgets.add(Budget.current().remaining().orElseThrow());
    Duration delay = delays.get(request);
    if (delay == null) {
      Handlers.reply(response, request);
      return;
    }
    Future<?> answer =
        rig.time
            .scheduler()
            .schedule(() -> Handlers.reply(response, request), delay.toNanos(), NANOSECONDS);
    Context.current()
        .addListener(
            unused -> {
              answer.cancel(false);
              ended.release();
            },
            Runnable::run);
    waiting.release();
  }
}
