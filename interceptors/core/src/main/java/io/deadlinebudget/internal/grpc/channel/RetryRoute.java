package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.grpc.attempts.RetryingCall;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.retry.Decider;
import io.deadlinebudget.internal.retry.Rules;
import io.deadlinebudget.internal.retry.Throttle;
import io.deadlinebudget.internal.stats.Latencies;
import io.grpc.Channel;
import io.grpc.ClientCall;
import org.jspecify.annotations.Nullable;

/** How one method is called under one service config. A call keeps the route that it began with. */
public final class RetryRoute {
  private final RetryChannel channel;
  private final LiveConfig.Version version;
  private final @Nullable MethodConfig config;
  private final @Nullable Rules rules;
  private final Latencies latency;

  RetryRoute(RetryChannel channel, LiveConfig.Version version, String method, Latencies latency) {
    this.channel = channel;
    this.version = version;
    this.config = version.config().forMethod(method).orElse(null);
    this.rules = config == null ? null : Rules.of(config);
    this.latency = latency;
  }

  /** Returns the method's entry in the service config, if it has one. */
  public @Nullable MethodConfig config() {
    return config;
  }

  /** Returns a call that retries or hedges, or null if the method has no policy. */
  public <Q, A> @Nullable ClientCall<Q, A> newCall(Outgoing<Q, A> outgoing, Channel next) {
    if (rules == null) {
      return null;
    }
    ActiveHop hop = outgoing.hop();
    Decider decider =
        new Decider(
            rules, channel.tokens(), version.throttle(), latency, hop.minimum(), hop.enforced());
    return new RetryingCall<>(
        outgoing, next, rules, decider, channel.newReplay(), channel.nativeRetryIsOff());
  }

  /** Counts response headers, on which grpc-java's own throttle recovers, for an observed call. */
  public void answered(boolean enforced) {
    if (!enforced) {
      easeThrottle();
    }
  }

  /** Counts a call that ended with OK. */
  public void succeeded(boolean enforced) {
    channel.tokens().earnSuccess();
    if (enforced) {
      easeThrottle();
    }
  }

  private void easeThrottle() {
    Throttle throttle = version.throttle();
    if (throttle != null) {
      throttle.onSuccess();
    }
  }

  boolean isUnder(LiveConfig.Version current) {
    return version.equals(current);
  }

  Latencies latency() {
    return latency;
  }
}
