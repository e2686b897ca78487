package io.deadlinebudget.load.contender;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.load.chain.Caller;
import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.conditions.Policy;
import io.github.resilience4j.core.IntervalFunction;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import io.grpc.CallOptions;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Retries by resilience4j, with the same attempts and jittered backoff as the service config. Every
 * attempt keeps the call's Context and deadline, so none goes out for a caller that has left.
 */
public class Resilience4j extends Native {
  private static final ScheduledExecutorService BACKOFFS =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "resilience4j-backoff");
            thread.setDaemon(true);
            return thread;
          });

  private static final double JITTER = 0.2;

  private final Policy policy;

  Resilience4j(Place place) {
    this(place.policy(), Configs.usualBalancer(place));
  }

  Resilience4j(Policy policy, Map<String, ?> balancer) {
    super(balancer);
    this.policy = policy;
  }

  /** Returns a retry of UNAVAILABLE, and of timeouts too if attempts have their own. */
  public static Retry retry(Policy policy) {
    return Retry.of(
        "load",
        RetryConfig.custom()
            .maxAttempts(policy.attempts())
            .intervalFunction(
                IntervalFunction.ofExponentialRandomBackoff(
                    policy.delay(), Configs.BACKOFF_MULTIPLIER, JITTER))
            .retryOnException(
                failure -> {
                  Status.Code code = Status.fromThrowable(failure).getCode();
                  return code == Status.Code.UNAVAILABLE
                      || (policy.attemptTimeout() != null && code == Status.Code.DEADLINE_EXCEEDED);
                })
            .build());
  }

  @Override
  public Caller around(Caller caller) {
    Retry retry = retry(policy);
    return (method, options, request) -> {
      Context context = Context.current();
      return retry.executeCompletionStage(
          BACKOFFS,
          () -> {
            Context previous = context.attach();
            try {
              return caller.call(method, timed(options), request);
            } finally {
              context.detach(previous);
            }
          });
    };
  }

  private CallOptions timed(CallOptions options) {
    if (policy.attemptTimeout() == null) {
      return options;
    }
    Deadline attempt = Deadline.after(policy.attemptTimeout().toNanos(), NANOSECONDS);
    Deadline call = options.getDeadline();
    return options.withDeadline(call == null ? attempt : call.minimum(attempt));
  }
}
