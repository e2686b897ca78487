package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.grpc.Status;
import java.time.Duration;

/** Makes the tasks that tell the listeners of attempts and decisions, to be run under no lock. */
final class Reports {
  private record Ended(int number, boolean hedge, long startNanos, Duration spent, Status.Code code)
      implements Attempt {}

  private Reports() {}

  static Runnable ended(ActiveHop hop, int number, long start, boolean hedge, Status.Code code) {
    Duration spent = Duration.ofNanos(hop.owner().now() - start);
    Attempt attempt = new Ended(number, hedge, start, spent, code);
    return () -> hop.owner().events().tell(listener -> listener.onAttemptEnd(hop, attempt));
  }

  static Runnable decided(ActiveHop hop, RetryDecision decision) {
    return () -> hop.owner().events().tell(listener -> listener.onRetryDecision(hop, decision));
  }
}
