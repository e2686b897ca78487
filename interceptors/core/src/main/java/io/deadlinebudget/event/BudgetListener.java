package io.deadlinebudget.event;

import java.time.Duration;

/**
 * Hears every decision and its reason. Override what you need.
 *
 * <p>Methods are called on gRPC's threads and on timers, often at the same time, so they must be
 * thread-safe and must not block. They are never called under a lock of the library. Whatever they
 * throw is logged and changes no call.
 */
public interface BudgetListener {
  /** A hop has its budget. This runs on the thread that begins the hop, also for a refused one. */
  default void onHopStart(Hop hop) {}

  /** A hop has ended. This runs once for each start, before the caller gets the status. */
  default void onHopEnd(Hop hop, Outcome outcome) {}

  /** An attempt of an outbound call with a retry or hedging policy has ended. */
  default void onAttemptEnd(Hop hop, Attempt attempt) {}

  /** Another attempt has been allowed or refused. */
  default void onRetryDecision(Hop hop, RetryDecision decision) {}

  /** An inbound call's handler went on for {@code overrun} after its caller had left. */
  default void onOverrun(Hop hop, Duration overrun) {}

  /** A level can be read from now on. A channel's gauges appear with its first call. */
  default void onGauge(Gauge gauge) {}

  /** An update of a service config or a policy was bad, and the last good one stays in force. */
  default void onConfigRefused(Throwable cause) {}
}
