package io.deadlinebudget.internal;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.grpc.Context;
import io.grpc.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * What the Context knows about the hop that is being served, beyond its deadline.
 *
 * @param deadline the Context's deadline when the frame was made
 * @param reserve what must be left of that deadline; zero in a scope, as it is taken only once
 * @param blame the limit to name when a hop within this one runs out of what it inherited
 * @param request shared by all frames of one inbound call
 */
public record Frame(
    Allowance allowance,
    @Nullable Deadline deadline,
    long reserve,
    Limit blame,
    Request request,
    @Nullable Hop hop) {

  private static final Context.Key<Frame> KEY = Context.key("deadline-budget");

  /** Returns the frame of {@code context}, if it is within a hop. */
  public static @Nullable Frame of(Context context) {
    return KEY.get(context);
  }

  /** Returns a child of {@code context} that holds this frame. */
  public Context putIn(Context context) {
    return context.withValue(KEY, this);
  }

  /**
   * Returns what may be spent of a Context's {@code deadline}, which has {@code remaining} left.
   * Handlers may have tightened or dropped the deadline since the frame was made.
   */
  public static Limits.Grant spendable(
      @Nullable Frame frame, @Nullable Deadline deadline, long remaining, Service service) {
    if (frame != null && deadline != null) {
      boolean same = deadline.equals(frame.deadline);
      long frameRemaining = same ? remaining : Nanos.until(frame.deadline);
      if (frameRemaining != Nanos.NONE && frameRemaining >= remaining) {
        return new Limits.Grant(frameRemaining - frame.reserve, frame.blame)
            .atMost(remaining, Limit.INHERITED);
      }
    }
    return new Limits.Grant(remaining - service.reserveOf(remaining), Limit.INHERITED);
  }
}
