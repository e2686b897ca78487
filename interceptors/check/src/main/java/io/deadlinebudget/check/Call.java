package io.deadlinebudget.check;

import static io.deadlinebudget.policy.BudgetPolicy.Section.OUTBOUND;

import io.deadlinebudget.check.Service.Handler;
import io.deadlinebudget.config.HedgingPolicy;
import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.RetryPolicy;
import io.deadlinebudget.policy.Plan;
import io.deadlinebudget.policy.Reserve;
import java.time.Duration;
import java.util.Optional;

/**
 * One service's calls of one method, with every setting that bears on them.
 *
 * @param callee empty if no policy in the check serves the method
 * @param configFile the file that holds {@code config}
 */
record Call(
    Service caller,
    String method,
    Optional<Handler> callee,
    Optional<MethodConfig> config,
    String configFile) {
  /** The most attempts that a {@link Plan} takes. */
  private static final int MOST_ATTEMPTS = 1000;

  /** What the caller allows for all attempts together: its cap, or the config's timeout. */
  Setting cap() {
    Duration timeout = config.flatMap(MethodConfig::timeout).orElse(Setting.UNLIMITED);
    return Setting.shortest(
        caller.cap(OUTBOUND, method), new Setting(timeout, inConfig("timeout")));
  }

  Setting attemptTimeout() {
    return new Setting(
        retries().flatMap(RetryPolicy::perAttemptTimeout).orElse(Setting.UNLIMITED),
        inConfig("retryPolicy.perAttemptRecvTimeout"));
  }

  /** The limit that ends the first attempt, on either side. */
  Setting attemptLimit() {
    Setting own = Setting.shortest(cap(), attemptTimeout());
    return callee.map(handler -> Setting.shortest(own, handler.cap())).orElse(own);
  }

  /** The least time with which both sides start the call. */
  Setting minimum() {
    Setting own = caller.minimum(OUTBOUND, method);
    return callee.map(handler -> Setting.longest(handler.minimum(), own)).orElse(own);
  }

  Optional<RetryPolicy> retries() {
    return config.flatMap(MethodConfig::retryPolicy);
  }

  Optional<HedgingPolicy> hedges() {
    return config.flatMap(MethodConfig::hedgingPolicy);
  }

  int maxAttempts() {
    return retries()
        .map(RetryPolicy::maxAttempts)
        .or(() -> hedges().map(HedgingPolicy::maxAttempts))
        .orElse(1);
  }

  /**
   * The longest time until so many attempts have ended, if each takes {@code each} and every
   * backoff draws its longest jitter.
   */
  Duration timeFor(int attempts, Duration each) {
    if (hedges().isPresent()) {
      Duration delay = Setting.min(hedges().get().hedgingDelay(), each);
      return Setting.min(delay.multipliedBy(attempts - 1).plus(each), Setting.UNLIMITED);
    }
    Plan.Step step = Plan.step(method, each).withAttempts(Math.min(attempts, MOST_ATTEMPTS));
    Plan plan =
        retries()
            .map(r -> step.withBackoff(r.initialBackoff(), r.maxBackoff(), r.backoffMultiplier()))
            .orElse(step);
    return plan.check(Setting.UNLIMITED, Reserve.none()).worstCase();
  }

  Place inConfig(String key) {
    // The source is the entry's path, a space, and the name that matched.
    String entry = config.map(found -> found.source().split(" ", 2)[0]).orElse("$");
    return new Place(configFile, entry).child(key);
  }

  @Override
  public String toString() {
    return "the call from " + caller.name + " to " + method;
  }
}
