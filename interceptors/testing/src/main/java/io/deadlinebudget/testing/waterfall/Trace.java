package io.deadlinebudget.testing.waterfall;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What has been heard of one hop. The waterfall's lock guards it, and a copy never changes. */
final class Trace {
  final Hop hop;
  final List<Attempt> attempts = new ArrayList<>();
  final List<RetryDecision> decisions = new ArrayList<>();
  @Nullable Outcome outcome;
  Duration overrun = Duration.ZERO;

  Trace(Hop hop) {
    this.hop = hop;
  }

  Trace copy() {
    Trace copy = new Trace(hop);
    copy.attempts.addAll(attempts);
    copy.decisions.addAll(decisions);
    copy.outcome = outcome;
    copy.overrun = overrun;
    return copy;
  }
}
