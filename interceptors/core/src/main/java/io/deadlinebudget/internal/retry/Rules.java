package io.deadlinebudget.internal.retry;

import io.deadlinebudget.config.HedgingPolicy;
import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.RetryPolicy;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Status;
import java.util.Set;
import org.jspecify.annotations.Nullable;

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

  /** Returns null if the method has neither policy. */
  public static @Nullable Rules of(MethodConfig config) {
    return config
        .retryPolicy()
        .map(Rules::retrying)
        .or(() -> config.hedgingPolicy().map(Rules::hedging))
        .orElse(null);
  }

  private static Rules retrying(RetryPolicy policy) {
    return new Rules(
        policy.maxAttempts(),
        policy.retryableCodes(),
        Nanos.NONE,
        Nanos.orNone(policy.perAttemptTimeout()),
        Nanos.of(policy.initialBackoff()),
        Nanos.of(policy.maxBackoff()),
        policy.backoffMultiplier());
  }

  private static Rules hedging(HedgingPolicy policy) {
    long delay = Nanos.of(policy.hedgingDelay());
    return new Rules(policy.maxAttempts(), policy.nonFatalCodes(), delay, Nanos.NONE, 0, 0, 1);
  }

  public boolean hedges() {
    return hedgingDelay != Nanos.NONE;
  }

  /** Returns the wait after so many earlier backoffs, for a {@code random} in [0, 1). */
  public long backoff(int earlier, double random) {
    double plain = Math.min(initialBackoff * Math.pow(multiplier, earlier), (double) maxBackoff);
    return (long) (plain * (0.8 + 0.4 * random));
  }
}
