package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.retry.Decider;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Metadata;
import io.grpc.Status;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How an attempt ended, and how those before it did.
 *
 * @param attempt zero if the call ended between attempts
 * @param timedOut whether the per-attempt timeout ended it
 */
record AttemptResult(
    int attempt,
    Status status,
    Metadata trailers,
    boolean timedOut,
    @Nullable AttemptResult earlier) {
  private static final int MOST_TOLD = 4;
  private static final int MOST_CHARS = 200;

  /** Returns an ending that no attempt delivered. */
  static AttemptResult local(Status status, @Nullable AttemptResult earlier) {
    return new AttemptResult(0, status, new Metadata(), false, earlier);
  }

  static AttemptResult timeout(
      AttemptCall<?, ?> attempt, ActiveHop call, long timeout, @Nullable AttemptResult earlier) {
    Verdict verdict =
        Verdict.of(call.service(), call.method(), Limit.ATTEMPT, Duration.ofNanos(timeout))
            .withSpent(Duration.ofNanos(call.owner().now() - attempt.start))
            .withStage(Verdict.Stage.WAITING);
    Metadata trailers = new Metadata();
    verdict.writeTo(trailers);
    Status status = Descriptions.withVerdict(Status.DEADLINE_EXCEEDED, verdict);
    return new AttemptResult(attempt.number, status, trailers, true, earlier);
  }

  Decider.Failure asFailure() {
    return new Decider.Failure(
        status.getCode(),
        RetryHeaders.pushback(trailers),
        Verdict.from(trailers).orElse(null),
        timedOut,
        isShutdown());
  }

  /** Returns the status. One that says nothing of the backend also tells the last few failures. */
  Status withHistory() {
    if (earlier == null || (status.getCode() != Status.Code.DEADLINE_EXCEEDED && !isShutdown())) {
      return status;
    }
    StringBuilder text = new StringBuilder();
    AttemptResult failed = earlier;
    for (int told = 0; failed != null && told < MOST_TOLD; told++, failed = failed.earlier) {
      text.insert(0, "; attempt " + failed.attempt + " failed with " + failed.brief());
    }
    String own = status.getDescription();
    return status.withDescription(own == null ? text.substring(2) : own + text);
  }

  private String brief() {
    String text = status.getDescription() == null ? "" : ": " + status.getDescription();
    return status.getCode()
        + Descriptions.oneLine(text.substring(0, Math.min(text.length(), MOST_CHARS)));
  }

  /** Only the text tells that an attempt failed because the channel is closed. */
  private boolean isShutdown() {
    String text = status.getDescription();
    return status.getCode() == Status.Code.UNAVAILABLE
        && ("Channel shutdown invoked".equals(text) || "Channel shutdownNow invoked".equals(text));
  }
}
