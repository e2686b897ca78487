package io.deadlinebudget.load.contender;

import io.deadlinebudget.load.chain.Caller;
import io.deadlinebudget.load.conditions.Policy;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import java.time.Duration;

/**
 * resilience4j's retry inside its circuit breaker. In that order the breaker counts only the calls
 * that failed for good, so errors that a retry can mend do not open it.
 */
final class Resilience4jBreaker extends Resilience4j {
  /** The default is a minute, which would lose the rest of any run. */
  private static final Duration STAYS_OPEN = Duration.ofSeconds(1);

  Resilience4jBreaker(Policy policy) {
    super(policy, Configs.ROUND_ROBIN);
  }

  @Override
  public Caller around(Caller caller) {
    Caller retrying = super.around(caller);
    CircuitBreaker breaker =
        CircuitBreaker.of(
            "load", CircuitBreakerConfig.custom().waitDurationInOpenState(STAYS_OPEN).build());
    return (method, options, request) ->
        breaker.executeCompletionStage(() -> retrying.call(method, options, request));
  }
}
