package io.deadlinebudget.internal.retry;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Status;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How an attempt failed.
 *
 * @param pushback as {@link RetryHeaders#pushback} reads it
 * @param verdict the one in its trailers, if any
 * @param charge why the attempt went out
 * @param funded whether the retry budget could have paid for a retry when the attempt went out
 */
public record Failure(
    Status.Code code,
    Kind kind,
    long pushback,
    @Nullable Verdict verdict,
    Charge charge,
    boolean funded) {

  /** What ended the attempt. */
  public enum Kind {
    /** A status from the server, or from something that cannot be told apart from it. */
    STATUS,
    /** It never left the client, as when a connection is refused. */
    NEVER_SENT,
    /** It was sent, and then the connection or the stream was lost. */
    CUT,
    /** One of the call's own limits on an attempt. */
    TIMED_OUT,
    /** The channel is shut down. */
    SHUTDOWN
  }

  boolean hit(Limit limit) {
    return verdict != null && verdict.limit() == limit;
  }

  /** Returns whether a server turned the attempt away without running its handler. */
  boolean refused() {
    return verdict != null && verdict.stage() == Verdict.Stage.NOT_STARTED;
  }

  /** Returns the time that the server said it needs, or zero. */
  long needed() {
    return verdict == null ? 0 : Nanos.of(verdict.needed().orElse(Duration.ZERO));
  }

  /** Returns the charge of the attempt that follows this one. */
  Charge nextCharge(boolean hedges) {
    if (kind == Kind.NEVER_SENT) {
      return charge;
    }
    if (hit(Limit.OVERLOAD)) {
      return hedges ? Charge.HEDGE_AFTER_OVERLOAD : Charge.RETRY_AFTER_OVERLOAD;
    }
    if (code == Status.Code.DEADLINE_EXCEEDED && !refused()) {
      return Charge.DUPLICATE;
    }
    return hedges ? Charge.HEDGE_AFTER_FAILURE : Charge.RETRY;
  }
}
