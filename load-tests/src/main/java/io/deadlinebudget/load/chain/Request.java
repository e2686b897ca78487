package io.deadlinebudget.load.chain;

import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Flow;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One planned request, and what became of it. Times are nanoseconds. The generator, the leaf and
 * the caller's callback each write fields of their own, which are read once the run is over.
 */
final class Request {
  final Flow flow;

  /** From the start of the run. */
  final long due;

  private final long seed;

  final AtomicInteger leafCalls = new AtomicInteger();
  final AtomicLong worked = new AtomicLong();

  /** The replica that got its latest call. */
  volatile int replica;

  /** How many handlers were running in that replica once its own had begun. */
  volatile int running;

  long lag;

  /** From when the request was due, so that a late generator hides no delay. */
  volatile long latency;

  volatile boolean ok;

  Request(Flow flow, long due, long seed) {
    this.flow = flow;
    this.due = due;
    this.seed = seed;
  }

  /** Plans a run, in order. One seed gives every contender the same requests and the same work. */
  static List<Request> plan(Conditions conditions, long seed) {
    SplittableRandom root = new SplittableRandom(seed);
    double start = -conditions.timing().settle();
    List<Request> requests = new ArrayList<>();
    for (Flow flow : conditions.flows()) {
      SplittableRandom work = root.split();
      for (double moment :
          flow.arrivals().draw(start, start + conditions.seconds(), root.split())) {
        requests.add(new Request(flow, conditions.nanosAt(moment), work.nextLong()));
      }
    }
    requests.sort(Comparator.comparingLong(request -> request.due));
    return requests;
  }

  /** Counts a call at the leaf, and returns the randomness of that attempt. */
  SplittableRandom nextAttempt() {
    return new SplittableRandom(seed + leafCalls.getAndIncrement());
  }

  long deadline() {
    return flow.deadline().toNanos();
  }

  boolean succeeded() {
    return ok && latency <= deadline();
  }
}
