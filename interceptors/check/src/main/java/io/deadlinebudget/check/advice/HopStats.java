package io.deadlinebudget.check.advice;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.grpc.Status;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What has been seen of one method, entry or scope. Not thread-safe. */
final class HopStats {
  /** The times of calls that ran. One that timed out counts with the time that it had. */
  final Histogram times = new Histogram();

  /** The time that each of those calls was granted. */
  final Histogram budgets = new Histogram();

  /** The most time that a call had before any cap of its own. */
  long mostRoomNanos;

  /** Whether a cap that is only observed would have cut a call. */
  boolean outranItsCap;

  long timedOut;
  @Nullable Limit lastLimit;

  /** Whether a request succeeded though this hop timed out or was unavailable. */
  boolean hasFallback;

  boolean usedOutsideRequests;

  /** Null unless this is an inbound method or an entry. */
  final @Nullable RequestStats requests;

  HopStats(HopName name) {
    requests = name.isRequest() ? new RequestStats() : null;
  }

  void add(Hop hop, Outcome outcome) {
    usedOutsideRequests |= requests == null && hop.parent().isEmpty();
    Status.Code code = outcome.code();
    boolean refused =
        hop.enforced()
            && outcome.verdict().filter(v -> v.stage() == Verdict.Stage.NOT_STARTED).isPresent();
    // These say nothing of how long the work takes.
    if (refused || code == Status.Code.CANCELLED || code == Status.Code.UNAVAILABLE) {
      return;
    }
    times.add(outcome.spent().toNanos());
    if (code == Status.Code.DEADLINE_EXCEEDED) {
      timedOut++;
      lastLimit = outcome.verdict().map(Verdict::limit).orElse(lastLimit);
    } else {
      long budget = hop.budget().map(Duration::toNanos).orElse(Long.MAX_VALUE);
      budgets.add(budget);
      boolean capped = hop.limit().filter(Limit.CAP::equals).isPresent();
      mostRoomNanos = Math.max(mostRoomNanos, capped ? roomWithoutCap(hop) : budget);
      outranItsCap |= capped && !hop.enforced() && outcome.spent().toNanos() > budget;
    }
  }

  private long roomWithoutCap(Hop hop) {
    Duration reserve = requests == null ? hop.reserve() : Duration.ZERO;
    return hop.inherited().map(time -> time.minus(reserve).toNanos()).orElse(Long.MAX_VALUE);
  }
}
