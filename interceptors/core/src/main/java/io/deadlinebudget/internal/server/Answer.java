package io.deadlinebudget.internal.server;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.Allowance;
import io.deadlinebudget.internal.Descriptions;
import io.deadlinebudget.internal.Frame;
import io.deadlinebudget.internal.Request;
import io.deadlinebudget.internal.RetryHeaders;
import io.deadlinebudget.internal.Service;
import io.grpc.Metadata;
import io.grpc.Status;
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
  static Answer thrown(Throwable thrown, Frame frame) {
    return failed(Status.fromThrowable(thrown).withCause(thrown), new Metadata(), frame);
  }

  /** Completes a handler's own failure. */
  static Answer failed(Status status, Metadata handlersTrailers, Frame frame) {
    Optional<Verdict> forwarded = Verdict.from(handlersTrailers);
    if (!frame.allowance().enforced()) {
      return new Answer(status, handlersTrailers, forwarded.orElse(null));
    }
    Request.Failure downstream = frame.request().behind(status, handlersTrailers);
    Metadata trailers = RetryHeaders.copy(handlersTrailers);
    if (downstream != null) {
      settlePushback(trailers, downstream, frame.allowance().service());
    }
    if (status.getCode() != Status.Code.DEADLINE_EXCEEDED) {
      return new Answer(status, trailers, forwarded.orElse(null));
    }
    return explained(
        status, trailers, forwarded.orElseGet(() -> deepest(status, downstream, frame)));
  }

  /** Prepares an escaping exception for an outer interceptor that may forward its trailers. */
  static void amendTrailersOf(Throwable thrown, Frame frame) {
    Metadata trailers = Status.trailersFromThrowable(thrown);
    Request.Failure downstream =
        trailers == null ? null : frame.request().behind(Status.fromThrowable(thrown), trailers);
    if (trailers != null && downstream != null) {
      settlePushback(trailers, downstream, frame.allowance().service());
    }
  }

  /** Returns what the caller may see. An edge names no service or method behind it. */
  Answer shownBy(Service service) {
    boolean hide =
        service.edge()
            && (trailers.containsKey(Verdict.TRAILER) || Descriptions.showsVerdict(status));
    if (!hide) {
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

  private static Answer explained(Status status, Metadata trailers, Verdict verdict) {
    verdict.writeTo(trailers);
    return new Answer(Descriptions.withVerdict(status, verdict), trailers, verdict);
  }

  private static Verdict deepest(Status status, Request.@Nullable Failure downstream, Frame frame) {
    Allowance own = frame.allowance();
    return Optional.ofNullable(status.getCause())
        .flatMap(Verdict::from)
        .or(() -> Optional.ofNullable(downstream).map(Request.Failure::verdict))
        .or(() -> Optional.ofNullable(frame.request().latestVerdict()))
        .orElseGet(
            () ->
                own.expired(own.remaining() <= 0 ? Verdict.Stage.RUNNING : Verdict.Stage.REPORTED));
  }

  /** A downstream's "wait" is not for our caller; its "stop" is. A handler's own pushback stays. */
  private static void settlePushback(
      Metadata trailers, Request.Failure downstream, Service service) {
    long pushback = RetryHeaders.pushback(trailers);
    boolean forwarded = pushback == downstream.pushback();
    if (!forwarded && pushback != RetryHeaders.NO_PUSHBACK) {
      return;
    }
    if (downstream.stopsRetries() && service.upwardStop()) {
      RetryHeaders.stopRetries(trailers);
    } else if (pushback >= 0) {
      RetryHeaders.clearPushback(trailers);
    }
  }
}
