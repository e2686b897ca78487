package io.deadlinebudget.event;

import io.grpc.Status;
import java.time.Duration;
import java.util.Optional;

/** How a hop ended. Immutable. Only the library implements this; it may gain methods. */
public interface Outcome {
  /**
   * Returns the status code. A cancellation just as the deadline comes is the caller's timer, and
   * counts as DEADLINE_EXCEEDED. A scope is OK unless it ran out of time or was cancelled, or was
   * closed with a failure, as a fan-out is when a required branch fails.
   */
  Status.Code code();

  /** Returns the time from the hop's start to its end. */
  Duration spent();

  /** Returns the part of {@link #spent} that an inbound call or a route waited for its handler. */
  Duration queued();

  /** Returns the attempts that an outbound call made: 0 if it was refused, and for other hops. */
  int attempts();

  /**
   * Returns the verdict that ended the hop, which may come from further down the chain. For a hop
   * that is not {@link Hop#enforced}, it is the verdict that would have ended it.
   */
  Optional<Verdict> verdict();
}
