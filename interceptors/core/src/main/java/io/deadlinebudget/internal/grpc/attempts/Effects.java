package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.grpc.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** What a change of state calls for outside the lock: reports, sends, and the caller's listener. */
final class Effects {
  private record Ended(int number, boolean hedge, long startNanos, Duration spent, Status.Code code)
      implements Attempt {}

  private final Outgoing<?, ?> outgoing;
  private final List<Runnable> effects = new ArrayList<>(0);

  Effects(Outgoing<?, ?> outgoing) {
    this.outgoing = outgoing;
  }

  void add(Runnable effect) {
    effects.add(effect);
  }

  void report(AttemptCall<?, ?> attempt, boolean hedging, Status.Code code) {
    Hop hop = outgoing.hop();
    if (outgoing.service().events().heard()) {
      Duration spent = Duration.ofNanos(outgoing.service().now() - attempt.start);
      Attempt ended =
          new Ended(attempt.number, hedging && attempt.number > 1, attempt.start, spent, code);
      add(() -> outgoing.service().events().tell(listener -> listener.onAttemptEnd(hop, ended)));
    }
  }

  void report(RetryDecision decision) {
    Hop hop = outgoing.hop();
    if (outgoing.service().events().heard()) {
      add(() -> outgoing.service().events().tell(heard -> heard.onRetryDecision(hop, decision)));
    }
  }

  void run() {
    effects.forEach(Runnable::run);
  }
}
