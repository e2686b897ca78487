package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.retry.Failure;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.deadlinebudget.internal.wire.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How an attempt ended, and how those before it did.
 *
 * @param attempt zero if the call ended between attempts
 */
record AttemptResult(
    int attempt,
    Status status,
    Metadata trailers,
    Failure.Kind kind,
    @Nullable AttemptResult earlier) {

  static final Status SHUT_DOWN = Status.UNAVAILABLE.withDescription("Channel shutdown invoked");
  static final Status ABORTED = Status.UNAVAILABLE.withDescription("Channel shutdownNow invoked");

  private static final int MOST_TOLD = 4;
  private static final int MOST_CHARS = 200;

  /** Returns an ending that no attempt delivered. */
  static AttemptResult local(Status status, @Nullable AttemptResult earlier) {
    Failure.Kind kind = isShutdown(status) ? Failure.Kind.SHUTDOWN : Failure.Kind.STATUS;
    return new AttemptResult(0, status, new Metadata(), kind, earlier);
  }

  /** Returns the ending with which gRPC closed an attempt. */
  static AttemptResult closed(
      AttemptCall<?, ?> attempt,
      Status status,
      Metadata trailers,
      boolean channelAborted,
      @Nullable AttemptResult earlier) {
    // Only a status that did not come from the peer can speak of our own channel.
    boolean shutdown = channelAborted || (!attempt.watch.heardBack() && isShutdown(status));
    Failure.Kind kind = shutdown ? Failure.Kind.SHUTDOWN : attempt.watch.failureKind();
    return new AttemptResult(attempt.number, status, trailers, kind, earlier);
  }

  /** Returns the ending of an attempt that has waited for {@code timeout} at this stage. */
  static AttemptResult timeout(
      AttemptCall<?, ?> attempt,
      ActiveHop call,
      long timeout,
      Verdict.Stage stage,
      @Nullable AttemptResult earlier) {
    Verdict verdict =
        Verdict.of(call.service(), call.method(), Limit.ATTEMPT, Duration.ofNanos(timeout))
            .withSpent(Duration.ofNanos(call.owner().now() - attempt.start))
            .withStage(stage);
    Metadata trailers = new Metadata();
    verdict.writeTo(trailers);
    Status status = Descriptions.withVerdict(Status.DEADLINE_EXCEEDED, verdict);
    return new AttemptResult(attempt.number, status, trailers, Failure.Kind.TIMED_OUT, earlier);
  }

  /** gRPC marks these failures in no other way, and an interceptor cannot ask the channel. */
  private static boolean isShutdown(Status status) {
    String text = status.getDescription();
    return status.getCode() == Status.Code.UNAVAILABLE
        && (Objects.equals(text, SHUT_DOWN.getDescription())
            || Objects.equals(text, ABORTED.getDescription()));
  }

  /** A call that is only observed ignores a {@link RetryInfo}, as gRPC does. */
  Failure asFailure(AttemptCall<?, ?> failed, boolean enforced) {
    long pushback = RetryHeaders.pushback(trailers);
    if (pushback == RetryHeaders.NO_PUSHBACK && enforced) {
      pushback = RetryInfo.delay(trailers).map(Nanos::of).orElse(pushback);
    }
    Verdict verdict = Verdict.from(trailers).orElse(null);
    return new Failure(
        failed.codeForPolicy(status), kind, pushback, verdict, failed.charge, failed.funded);
  }

  /** Returns this ending with a word on why it was not retried. */
  AttemptResult withFullBuffer() {
    if (repeatsItsDescription()) {
      return this;
    }
    String own = status.getDescription() == null ? "" : status.getDescription() + "; ";
    Status told =
        status.withDescription(own + "not retried: the request did not fit the retry buffer");
    return new AttemptResult(attempt, told, trailers, kind, earlier);
  }

  /** Returns the status. One that says nothing of the backend also tells the last few failures. */
  Status withHistory() {
    boolean saysNothing =
        status.getCode() == Status.Code.DEADLINE_EXCEEDED
            || (kind == Failure.Kind.SHUTDOWN && isShutdown(status));
    if (earlier == null || !saysNothing || repeatsItsDescription()) {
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

  /** Some clients refuse a failure whose description differs from the message in its details. */
  private boolean repeatsItsDescription() {
    return trailers.containsKey(Descriptions.DETAILS);
  }

  private String brief() {
    String text = status.getDescription() == null ? "" : ": " + status.getDescription();
    return status.getCode()
        + Descriptions.oneLine(text.substring(0, Math.min(text.length(), MOST_CHARS)));
  }
}
