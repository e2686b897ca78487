package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.internal.grpc.attempts.RetryPlan;
import io.deadlinebudget.internal.retry.Throttle;
import io.deadlinebudget.internal.runtime.Nanos;
import org.jspecify.annotations.Nullable;

/** How one method is called under one service config. A call keeps the route that it began with. */
public final class RetryRoute {
  private final LiveConfig.Version version;
  private final long timeout;
  private final boolean waitsForReady;
  private final RetryPlan plan;

  RetryRoute(LiveConfig.Version version, @Nullable MethodConfig config, RetryPlan plan) {
    this.version = version;
    this.timeout = config == null ? Nanos.NONE : Nanos.orNone(config.timeout());
    this.waitsForReady = config != null && config.waitForReady();
    this.plan = plan;
  }

  /** Returns the config's timeout for the method, or {@link Nanos#NONE}. */
  public long timeout() {
    return timeout;
  }

  public boolean waitsForReady() {
    return waitsForReady;
  }

  public RetryPlan plan() {
    return plan;
  }

  /** Returns whether a call needs more than to be passed on, even if it has only one attempt. */
  public boolean managesAttempts() {
    return plan.rules().repeats()
        || plan.channel().connectTimeout() != Nanos.NONE
        || plan.channel().lifecycle().isShutDown();
  }

  /** Counts response headers, on which grpc-java's own throttle recovers, for an observed call. */
  public void answered(boolean enforced) {
    if (!enforced) {
      easeThrottle();
    }
  }

  /** Counts a call that ended with OK. */
  public void succeeded(boolean enforced) {
    if (enforced) {
      easeThrottle();
    }
  }

  private void easeThrottle() {
    Throttle throttle = plan.throttle();
    if (throttle != null) {
      throttle.onSuccess();
    }
  }

  boolean isUnder(LiveConfig.Version current) {
    return version.equals(current);
  }
}
