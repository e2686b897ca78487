package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a failed inbound call tells its caller: the verdict, and whether to retry. */
record Answer(Status status, Metadata trailers, @Nullable Verdict verdict) {

  static Answer of(Status status) {
    return new Answer(status, new Metadata(), null);
  }

  static Answer of(Status.Code code, Verdict verdict) {
    return explained(code.toStatus(), new Metadata(), verdict);
  }

  /** Answers for a DEADLINE_EXCEEDED that escaped. The downstream's other trailers stay here. */
  static Answer thrown(Throwable thrown, ActiveHop hop) {
    return failed(Status.fromThrowable(thrown).withCause(thrown), new Metadata(), hop);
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
    if (status.getCode() != Status.Code.DEADLINE_EXCEEDED) {
      return new Answer(status, trailers, forwarded.orElse(null));
    }
    return explained(status, trailers, forwarded.orElseGet(() -> deepest(status, downstream, hop)));
  }

  /** Prepares an escaping exception for an outer interceptor that may forward its trailers. */
  static void amendTrailersOf(Throwable thrown, ActiveHop hop) {
    Metadata trailers = Status.trailersFromThrowable(thrown);
    Request.Failure downstream =
        trailers == null ? null : requestOf(hop).behind(Status.fromThrowable(thrown), trailers);
    if (trailers != null && downstream != null) {
      settlePushback(trailers, downstream, hop.settings());
    }
  }

  /** Returns what the caller may see. An edge names no service or method behind it. */
  Answer shownBy(Settings settings) {
    if (!settings.edge() || !showsVerdict()) {
      return this;
    }
    Metadata shown = RetryHeaders.copy(trailers);
    shown.discardAll(Verdict.TRAILER);
    return new Answer(
        Descriptions.showsVerdict(status)
            ? status.withDescription("the request could not be served in time")
            : status,
        shown,
        verdict);
  }

  /**
   * Returns what an outer interceptor may catch. It could forward the trailers or the message, so
   * at an edge an exception that has a verdict is replaced, and stays only in the logged trace.
   */
  static @Nullable StatusRuntimeException replacementOf(Throwable thrown, Settings settings) {
    if (!settings.edge()) {
      return null;
    }
    Metadata trailers =
        Objects.requireNonNullElse(Status.trailersFromThrowable(thrown), new Metadata());
    Status status = Status.fromThrowable(thrown).withCause(null);
    if (!Descriptions.showsVerdict(status)
        && Descriptions.showsVerdict(status.withDescription(thrown.getMessage()))) {
      status = status.withDescription(thrown.getMessage());
    }
    Answer whole = new Answer(status, trailers, null);
    if (!whole.showsVerdict()) {
      return null;
    }
    Answer shown = whole.shownBy(settings);
    StatusRuntimeException replacement = shown.status.asRuntimeException(shown.trailers);
    replacement.addSuppressed(thrown);
    return replacement;
  }

  private boolean showsVerdict() {
    return trailers.containsKey(Verdict.TRAILER) || Descriptions.showsVerdict(status);
  }

  private static Request requestOf(ActiveHop hop) {
    return Objects.requireNonNull(hop.request());
  }

  private static Answer explained(Status status, Metadata trailers, Verdict verdict) {
    verdict.writeTo(trailers);
    return new Answer(Descriptions.withVerdict(status, verdict), trailers, verdict);
  }

  private static Verdict deepest(
      Status status, Request.@Nullable Failure downstream, ActiveHop hop) {

    return Optional.ofNullable(status.getCause())
        .flatMap(Verdict::from)
        .or(() -> Optional.ofNullable(downstream).map(Request.Failure::verdict))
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
