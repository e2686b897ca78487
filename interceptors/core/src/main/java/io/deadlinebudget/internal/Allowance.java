package io.deadlinebudget.internal;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import java.time.Duration;

/**
 * The time that one hop was given, from which its verdicts are made.
 *
 * @param start the service's clock when the hop began
 * @param budget the time granted from then, or {@link Nanos#NONE}
 * @param enforced false if the hop is only observed
 */
public record Allowance(
    Service service, String method, long start, long budget, Limit limit, boolean enforced) {

  /** Returns the time since the hop began. */
  public long spent() {
    return service.now() - start;
  }

  /** Returns what is left of the budget, or {@link Nanos#NONE}. */
  public long remaining() {
    return budget == Nanos.NONE ? Nanos.NONE : budget - spent();
  }

  /** Returns the verdict that the hop's own limit ended it. */
  public Verdict expired(Verdict.Stage stage) {
    return verdict(limit, stage);
  }

  /** Returns the verdict on a hop that is not started because it has less than {@code minimum}. */
  public Verdict refused(long minimum) {
    return remaining() <= 0
        ? expired(Verdict.Stage.NOT_STARTED)
        : verdict(Limit.MINIMUM, Verdict.Stage.NOT_STARTED).withNeeded(Duration.ofNanos(minimum));
  }

  /** Returns a verdict with this hop's numbers. A hop with no limit shows a budget of zero. */
  public Verdict verdict(Limit fired, Verdict.Stage stage) {
    return Verdict.of(service.name(), method, fired, Nanos.toOptional(budget).orElse(Duration.ZERO))
        .withSpent(Duration.ofNanos(spent()))
        .withStage(stage);
  }
}
