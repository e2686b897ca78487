package io.deadlinebudget.internal.retry;

import io.deadlinebudget.config.HedgingPolicy;
import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.RetryPolicy;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Status;
import java.util.Set;

/**
 * A retry policy or a hedging policy, in the terms that both share.
 *
 * @param codes the codes after which another attempt may go out
 * @param hedgingDelay {@link Nanos#NONE} for a retry policy
 * @param attemptTimeout {@link Nanos#NONE} if there is none
 */
public record Rules(
    int maxAttempts,
    Set<Status.Code> codes,
    long hedgingDelay,
    long attemptTimeout,
    long initialBackoff,
    long maxBackoff,
    double multiplier) {

  /** The rules of a method that has neither policy. */
  public static final Rules ONE_ATTEMPT = new Rules(1, Set.of(), Nanos.NONE, Nanos.NONE, 0, 0, 1);

  /** As in gRFC A6, a backoff is up to this share longer or shorter than the policy's. */
  private static final double JITTER = 0.2;

  /** Returns a method's rules under the channel's ceilings on attempts. */
  public static Rules of(MethodConfig config, int retryCeiling, int hedgeCeiling) {
    return config
        .retryPolicy()
        .map(policy -> retrying(policy, retryCeiling))
        .or(() -> config.hedgingPolicy().map(policy -> hedging(policy, hedgeCeiling)))
        .filter(Rules::repeats)
        .orElse(ONE_ATTEMPT);
  }

  private static Rules retrying(RetryPolicy policy, int ceiling) {
    return new Rules(
        Math.min(policy.maxAttempts(), ceiling),
        policy.retryableCodes(),
        Nanos.NONE,
        Nanos.orNone(policy.perAttemptTimeout()),
        Nanos.of(policy.initialBackoff()),
        Nanos.of(policy.maxBackoff()),
        policy.backoffMultiplier());
  }

  private static Rules hedging(HedgingPolicy policy, int ceiling) {
    int attempts = Math.min(policy.maxAttempts(), ceiling);
    long delay = Nanos.of(policy.hedgingDelay());
    return new Rules(attempts, policy.nonFatalCodes(), delay, Nanos.NONE, 0, 0, 1);
  }

  /** Returns whether a call may have more than one attempt. */
  public boolean repeats() {
    return maxAttempts > 1;
  }

  public boolean hedges() {
    return hedgingDelay != Nanos.NONE;
  }

  /** Returns the wait after so many earlier backoffs, for a {@code random} in [0, 1). */
  long backoff(int earlier, double random) {
    double plain = Math.min(initialBackoff * Math.pow(multiplier, earlier), (double) maxBackoff);
    return (long) (plain * (1 - JITTER + 2 * JITTER * random));
  }
}
