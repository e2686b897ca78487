package io.deadlinebudget.load.chain;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.load.chain.Conditions.Fault;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/**
 * The handler at the end of the chain, which is the same for every contender. It is a careful one:
 * it starts no work for a cancelled call, and waits for a worker only until the deadline. Any
 * thread may call it once the run has begun.
 */
final class Leaf implements ServerCalls.UnaryMethod<Integer, Integer> {
  private static final int SLOWDOWN = 20;
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private final Conditions conditions;
  private final List<Request> requests;
  private final Semaphore workers;
  private final ExecutorService pool;
  private volatile long origin;

  Leaf(Conditions conditions, List<Request> requests) {
    this.conditions = conditions;
    this.requests = requests;
    this.workers = new Semaphore(conditions.workload().workers(), true);
    this.pool = Executors.newFixedThreadPool(conditions.workload().workers());
  }

  /** Starts the run's clock, and returns its origin. */
  long begin() {
    origin = System.nanoTime();
    return origin;
  }

  void stop() throws InterruptedException {
    pool.shutdown();
    pool.awaitTermination(Chain.PATIENCE_SECONDS, SECONDS);
  }

  @Override
  public void invoke(Integer id, StreamObserver<Integer> response) {
    Request request = requests.get(id);
    SplittableRandom random = request.nextAttempt();
    if (random.nextDouble() < conditions.errorShare()) {
      response.onError(Status.UNAVAILABLE.withDescription("injected").asRuntimeException());
      return;
    }
    long nanos = conditions.workload().drawServiceNanos(request.method, random);
    switch (conditions.workload().style()) {
      case BLOCKING -> answer(response, id, sleepOnAWorker(request, nanos));
      case ASYNC ->
          pool.execute(Context.current().wrap(() -> answer(response, id, sleep(request, nanos))));
      case CPU -> answer(response, id, compute(request, nanos));
    }
  }

  private static void answer(StreamObserver<Integer> response, int id, boolean done) {
    if (done) {
      response.onNext(id);
      response.onCompleted();
    } else {
      response.onError(Status.DEADLINE_EXCEEDED.asRuntimeException());
    }
  }

  private boolean sleepOnAWorker(Request request, long nanos) {
    long remaining =
        Objects.requireNonNull(Context.current().getDeadline()).timeRemaining(NANOSECONDS);
    try {
      if (!workers.tryAcquire(remaining, NANOSECONDS)) {
        return false;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
    try {
      return sleep(request, nanos);
    } finally {
      workers.release();
    }
  }

  private boolean sleep(Request request, long nanos) {
    if (Context.current().isCancelled()) {
      return false;
    }
    long start = System.nanoTime();
    sleepUntil(start + underFault(nanos, start - origin));
    request.worked.addAndGet(System.nanoTime() - start);
    return true;
  }

  private long underFault(long nanos, long now) {
    long faultEnd = conditions.nanosAt(Fault.END);
    boolean faulty = now >= conditions.nanosAt(Fault.START) && now < faultEnd;
    return switch (faulty ? conditions.fault() : Fault.NONE) {
      case NONE -> nanos;
      case STALL -> faultEnd - now + nanos;
      case SLOWDOWN -> SLOWDOWN * nanos;
    };
  }

  /** Burns the thread's own CPU time, so that calls that share a core slow each other down. */
  private static boolean compute(Request request, long nanos) {
    long start = THREADS.getCurrentThreadCpuTime();
    long used = 0;
    while (used < nanos && !Context.current().isCancelled()) {
      used = THREADS.getCurrentThreadCpuTime() - start;
    }
    request.worked.addAndGet(used);
    return used >= nanos;
  }

  static void sleepUntil(long nanoTime) {
    for (long left; (left = nanoTime - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(left);
    }
  }
}
