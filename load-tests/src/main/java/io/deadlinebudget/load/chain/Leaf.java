package io.deadlinebudget.load.chain;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * The handler of one replica at the end of the chain, which is the same for every contender. It is
 * a careful one: it starts no work for a cancelled call, and waits for a worker only until the
 * deadline. Any thread may call it once the run has begun.
 */
final class Leaf implements ServerCalls.UnaryMethod<Integer, Integer> {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private final Conditions conditions;
  private final List<Request> requests;
  private final Clock clock;
  private final int replica;
  private final Semaphore workers;

  private final ExecutorService asyncWorkers;
  private final ScheduledExecutorService timers = Executors.newSingleThreadScheduledExecutor();
  private final AtomicInteger running = new AtomicInteger();

  Leaf(Conditions conditions, List<Request> requests, Clock clock, int replica) {
    this.conditions = conditions;
    this.requests = requests;
    this.clock = clock;
    this.replica = replica;
    this.workers = new Semaphore(conditions.pool().workers(), true);
    this.asyncWorkers = Executors.newFixedThreadPool(Math.max(1, conditions.pool().workers()));
  }

  void stop() throws InterruptedException {
    timers.shutdownNow();
    asyncWorkers.shutdown();
    asyncWorkers.awaitTermination(Chain.PATIENCE_SECONDS, SECONDS);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The timer's result is its answer.
  public void invoke(Integer id, StreamObserver<Integer> response) {
    Request request = requests.get(id);
    request.replica = replica;
    SplittableRandom random = request.nextAttempt();
    if (random.nextDouble() < fault(Fault.Kind.ERRORS, request).map(Fault::amount).orElse(0.0)) {
      response.onError(Status.UNAVAILABLE.withDescription("injected").asRuntimeException());
      return;
    }
    if (fault(Fault.Kind.FREEZE, request).isPresent()) {
      return;
    }
    request.running = running.incrementAndGet();
    Consumer<Status> answer =
        status -> {
          running.decrementAndGet();
          if (status.isOk()) {
            response.onNext(id);
            response.onCompleted();
          } else {
            response.onError(status.asRuntimeException());
          }
        };
    Work work = request.flow.work();
    long nanos = work.drawNanos(random);
    switch (work.pooled() ? conditions.pool().style() : Pool.Style.TIMER) {
      case TIMER ->
          timers.schedule(() -> answer.accept(Status.OK), underFaults(request, nanos), NANOSECONDS);
      case BLOCKING ->
          answer.accept(awaitAWorker() ? useTheWorker(request, nanos) : Status.DEADLINE_EXCEEDED);
      case SHEDDING ->
          answer.accept(workers.tryAcquire() ? useTheWorker(request, nanos) : Status.UNAVAILABLE);
      case ASYNC ->
          asyncWorkers.execute(Context.current().wrap(() -> answer.accept(sleep(request, nanos))));
      case CPU -> answer.accept(compute(request, nanos));
    }
  }

  private boolean awaitAWorker() {
    Deadline deadline = Objects.requireNonNull(Context.current().getDeadline());
    try {
      return workers.tryAcquire(deadline.timeRemaining(NANOSECONDS), NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private Status useTheWorker(Request request, long nanos) {
    try {
      return sleep(request, nanos);
    } finally {
      workers.release();
    }
  }

  private Status sleep(Request request, long nanos) {
    if (Context.current().isCancelled()) {
      return Status.DEADLINE_EXCEEDED;
    }
    long start = clock.nanos();
    clock.sleepUntil(start + underFaults(request, nanos));
    request.worked.addAndGet(clock.nanos() - start);
    return Status.OK;
  }

  /** Returns how long work takes that starts now. */
  private long underFaults(Request request, long nanos) {
    double factor = fault(Fault.Kind.SLOWDOWN, request).map(Fault::amount).orElse(1.0);
    long stalled =
        fault(Fault.Kind.STALL, request)
            .map(stall -> conditions.nanosAt(stall.end()) - clock.nanos())
            .orElse(0L);
    return stalled + (long) (factor * nanos);
  }

  private Optional<Fault> fault(Fault.Kind kind, Request request) {
    double now = clock.moment();
    for (Fault fault : conditions.faults()) {
      if (fault.kind() == kind && fault.hits(now, replica, request.flow.method())) {
        return Optional.of(fault);
      }
    }
    return Optional.empty();
  }

  /** Burns the thread's own CPU time, so that calls that share a core slow each other down. */
  private static Status compute(Request request, long nanos) {
    long start = THREADS.getCurrentThreadCpuTime();
    long used = 0;
    while (used < nanos && !Context.current().isCancelled()) {
      used = THREADS.getCurrentThreadCpuTime() - start;
    }
    request.worked.addAndGet(used);
    return used >= nanos ? Status.OK : Status.DEADLINE_EXCEEDED;
  }
}
