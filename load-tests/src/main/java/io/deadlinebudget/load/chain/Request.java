package io.deadlinebudget.load.chain;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One planned request, and what became of it. Times are nanoseconds. The generator, the leaf and
 * the caller's callback each write fields of their own, which are read once the run is over.
 */
final class Request {
  private static final double CALM_LOAD = 0.5;

  final int id;
  final int method;

  /** From the start of the run. */
  final long due;

  final long deadline;
  private final long seed;

  final AtomicInteger leafCalls = new AtomicInteger();
  final AtomicLong worked = new AtomicLong();
  long lag;

  /** From when the request was due, so that a late generator hides no delay. */
  volatile long latency;

  volatile boolean ok;

  Request(int id, int method, long due, long deadline, long seed) {
    this.id = id;
    this.method = method;
    this.due = due;
    this.deadline = deadline;
    this.seed = seed;
  }

  /** Plans Poisson arrivals. One seed gives every contender the same requests and the same work. */
  static List<Request> plan(Conditions conditions, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    Workload workload = conditions.workload();
    List<Request> requests = new ArrayList<>();
    for (double time = 0; time < conditions.seconds(); ) {
      int deadline = random.nextInt(conditions.deadlines().size());
      requests.add(
          new Request(
              requests.size(),
              workload.drawMethod(random),
              (long) (time * 1e9),
              conditions.deadlines().get(deadline).toNanos(),
              random.nextLong()));
      double load = time < conditions.calmSeconds() ? CALM_LOAD : conditions.load();
      time += random.nextExponential() / (load * workload.capacity());
    }
    return requests;
  }

  /** Counts a call at the leaf, and returns the randomness of that attempt. */
  SplittableRandom nextAttempt() {
    return new SplittableRandom(seed + leafCalls.getAndIncrement());
  }

  boolean succeeded() {
    return ok && latency <= deadline;
  }
}
