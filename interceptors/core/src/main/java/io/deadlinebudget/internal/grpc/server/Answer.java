package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.internal.wire.Causes;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.deadlinebudget.internal.wire.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import java.io.InterruptedIOException;
import java.nio.channels.ClosedByInterruptException;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a failed inbound call tells its caller: the verdict, and whether to retry. */
record Answer(Status status, Metadata trailers, @Nullable Verdict verdict) {
  static Answer of(Status status) {
    return new Answer(status, new Metadata(), null);
  }

  static Answer of(Status.Code code, Verdict verdict) {
    return explained(code.toStatus(), new Metadata(), verdict);
  }

  /** Answers for a handler that has been silent since the timeout that {@code verdict} names. */
  static Answer silentSince(Verdict verdict) {
    Status status = Status.DEADLINE_EXCEEDED.withDescription("the handler has been silent since");
    return explained(status, new Metadata(), verdict);
  }

  /**
   * Answers for a timeout that escaped from the handler, as such or as the cause of the handler's
   * own status. Returns null for any other exception.
   */
  static @Nullable Answer thrown(Throwable thrown, ActiveHop hop) {
    Status status = Causes.statusOf(thrown).withCause(thrown);
    if (status.getCode() != Status.Code.DEADLINE_EXCEEDED && timeoutAmong(thrown).isEmpty()) {
      return null;
    }
    Metadata trailers = Objects.requireNonNullElse(Causes.trailersOf(thrown), new Metadata());
    if (requestOf(hop).received(trailers)) {
      // The handler did not choose to forward these. Only the details are a part of the status.
      Metadata downstreams = trailers;
      trailers = new Metadata();
      if (!hop.settings().edge()) {
        trailers.merge(downstreams, Set.of(Descriptions.DETAILS));
      }
    }
    return failed(status, trailers, hop);
  }

  /** Completes a handler's own failure. */
  static Answer failed(Status status, Metadata handlersTrailers, ActiveHop hop) {
    Optional<Verdict> forwarded = Verdict.from(handlersTrailers);
    if (!hop.enforced()) {
      return new Answer(status, handlersTrailers, forwarded.orElse(null));
    }
    Request.Failure downstream = requestOf(hop).behind(status, handlersTrailers);
    Metadata trailers = RetryHeaders.copy(handlersTrailers);
    if (downstream != null) {
      settlePushback(trailers, downstream, hop.settings());
    }
    Optional<Verdict> known =
        forwarded
            .or(() -> timeoutAmong(status.getCause()))
            .or(() -> Optional.ofNullable(downstream).map(Request.Failure::verdict));
    if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
      return explained(status, trailers, known.orElseGet(() -> likeliest(status, hop)));
    }
    Verdict timeout = known.filter(Request::isTimeout).orElse(null);
    if (timeout == null) {
      return new Answer(status, trailers, forwarded.orElse(null));
    }
    // The code and the text are the handler's. But the code may be one that callers retry, and the
    // same work would meet the same limit again, with less time left. Only an attempt's own timeout
    // is meant to be tried again.
    timeout.writeTo(trailers);
    boolean advisesCaller =
        RetryHeaders.pushback(trailers) != RetryHeaders.NO_PUSHBACK
            || RetryInfo.delay(trailers).isPresent();
    if (hop.settings().upwardStop() && !advisesCaller && timeout.limit() != Limit.ATTEMPT) {
      RetryHeaders.stopRetries(trailers);
    }
    return new Answer(status, trailers, timeout);
  }

  /** Prepares an escaping exception for an outer interceptor that may forward its trailers. */
  static void amendTrailersOf(Throwable thrown, ActiveHop hop) {
    Metadata trailers = Causes.trailersOf(thrown);
    Request.Failure downstream =
        trailers == null ? null : requestOf(hop).behind(Causes.statusOf(thrown), trailers);
    if (trailers != null && downstream != null) {
      settlePushback(trailers, downstream, hop.settings());
    }
  }

  /**
   * Returns whether an exception is, or wraps, one of those with which Java reports an interrupt.
   */
  static boolean isInterrupt(Throwable thrown) {
    return Causes.of(thrown)
        .anyMatch(
            cause ->
                cause instanceof InterruptedException
                    || cause instanceof InterruptedIOException
                    || cause instanceof ClosedByInterruptException);
  }

  /** Returns what the caller may see. */
  Answer shownBy(Settings settings) {
    return settings.edge() ? Edge.hide(this) : this;
  }

  private static Optional<Verdict> timeoutAmong(@Nullable Throwable thrown) {
    return Causes.of(thrown)
        .flatMap(cause -> Verdict.from(cause).stream())
        .filter(Request::isTimeout)
        .findFirst();
  }

  private static Request requestOf(ActiveHop hop) {
    return Objects.requireNonNull(hop.request());
  }

  private static Answer explained(Status status, Metadata trailers, Verdict verdict) {
    verdict.writeTo(trailers);
    return new Answer(Descriptions.withVerdict(status, trailers, verdict), trailers, verdict);
  }

  /** Returns the verdict for a DEADLINE_EXCEEDED that passes on no known timeout. */
  private static Verdict likeliest(Status status, ActiveHop hop) {
    return Optional.ofNullable(status.getCause())
        .flatMap(Verdict::from)
        .or(() -> Optional.ofNullable(requestOf(hop).latestVerdict()))
        .orElseGet(
            () ->
                hop.expired(hop.remaining() <= 0 ? Verdict.Stage.RUNNING : Verdict.Stage.REPORTED));
  }

  /** A downstream's "wait" is not for our caller; its "stop" is. A handler's own pushback stays. */
  private static void settlePushback(
      Metadata trailers, Request.Failure downstream, Settings settings) {
    long pushback = RetryHeaders.pushback(trailers);
    boolean forwarded = pushback == downstream.pushback();
    if (!forwarded && pushback != RetryHeaders.NO_PUSHBACK) {
      return;
    }
    if (downstream.stopsRetries() && settings.upwardStop()) {
      RetryHeaders.stopRetries(trailers);
    } else if (pushback >= 0) {
      RetryHeaders.clearPushback(trailers);
    }
  }
}
