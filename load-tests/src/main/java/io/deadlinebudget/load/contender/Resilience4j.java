package io.deadlinebudget.load.contender;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.deadlinebudget.load.chain.Caller;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.github.resilience4j.core.IntervalFunction;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import io.grpc.CallOptions;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Retries by resilience4j, with the same attempts and jittered backoff as the service config. Every
 * attempt keeps the call's Context and deadline, so none goes out for a caller that has left.
 */
public final class Resilience4j implements Setup {
  private static final ScheduledExecutorService BACKOFFS =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "resilience4j-backoff");
            thread.setDaemon(true);
            return thread;
          });

  private final boolean timesAttempts;

  Resilience4j(boolean timesAttempts) {
    this.timesAttempts = timesAttempts;
  }

  /** Returns a retry of UNAVAILABLE, and of timeouts too if attempts have their own. */
  public static Retry retry(boolean timesAttempts) {
    return Retry.of(
        "load",
        RetryConfig.custom()
            .maxAttempts(Configs.ATTEMPTS)
            .intervalFunction(
                IntervalFunction.ofExponentialRandomBackoff(Configs.BACKOFF_MILLIS, 2.0, 0.2))
            .retryOnException(
                failure -> {
                  Status.Code code = Status.fromThrowable(failure).getCode();
                  return code == Status.Code.UNAVAILABLE
                      || (timesAttempts && code == Status.Code.DEADLINE_EXCEEDED);
                })
            .build());
  }

  @Override
  public Caller around(Caller caller) {
    Retry retry = retry(timesAttempts);
    return (method, options, request) -> {
      Context context = Context.current();
      return retry.executeCompletionStage(
          BACKOFFS,
          () -> {
            Context previous = context.attach();
            try {
              return caller.call(method, timesAttempts ? timed(options) : options, request);
            } finally {
              context.detach(previous);
            }
          });
    };
  }

  private static CallOptions timed(CallOptions options) {
    Deadline attempt = Deadline.after(Configs.ATTEMPT_TIMEOUT_MILLIS, MILLISECONDS);
    Deadline call = options.getDeadline();
    return options.withDeadline(call == null ? attempt : call.minimum(attempt));
  }
}
