package io.deadlinebudget.load.chain;

import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import java.util.concurrent.atomic.LongAdder;

/**
 * Counts the calls that reach the leaf's servers once the settling is over. As a tracer it also
 * sees those that a limiter refuses, which no handler does. Any thread may call it.
 */
final class CallCounter extends ServerStreamTracer.Factory {
  private static final ServerStreamTracer NOTHING_MORE = new ServerStreamTracer() {};

  private final Clock clock;
  private final LongAdder calls = new LongAdder();

  CallCounter(Clock clock) {
    this.clock = clock;
  }

  @Override
  public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
    if (clock.moment() >= 0) {
      calls.increment();
    }
    return NOTHING_MORE;
  }

  long calls() {
    return calls.sum();
  }
}
