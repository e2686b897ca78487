package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Rules;
import io.deadlinebudget.internal.retry.Throttle;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.stats.Latencies;
import org.jspecify.annotations.Nullable;

/**
 * How the calls of one method are retried under one service config. Any thread may use it.
 *
 * @param latencies those of the method's recent successes
 */
public record RetryPlan(
    Rules rules, @Nullable Throttle throttle, Latencies latencies, ChannelResources channel) {

  /** A call that has been carved under a config, and that config's plan for it. */
  public record Carved<Q, A>(Outgoing<Q, A> outgoing, RetryPlan plan) {}

  /** Returns whether an attempt may have to be given up for another, or for a timer. */
  boolean timesAttempts() {
    return rules.hedges()
        || rules.attemptTimeout() != Nanos.NONE
        || channel.connectTimeout() != Nanos.NONE;
  }
}
