package io.deadlinebudget.internal.hop;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.wire.Causes;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A hop inside a process: a cancellable Context with a budget of its own. Thread-safe. */
public final class OpenScope {
  private final ActiveHop hop;
  private final Context.CancellableContext context;

  /** The verdict on a scope that had too little from the start. */
  private final @Nullable Verdict refusal;

  /** How the scope stood when it was closed. Time that passes later does not change that. */
  private final AtomicReference<@Nullable Result> closed = new AtomicReference<>();

  private record Result(Status.Code code, @Nullable Verdict verdict) {
    Result failedWith(Throwable failure) {
      return new Result(
          Causes.statusOf(failure).getCode(),
          verdict != null ? verdict : Verdict.from(failure).orElse(null));
    }
  }

  OpenScope(Inheritance parent, ActiveHop hop) {
    this.hop = hop;
    Context within = hop.putIn(parent.context());
    Deadline deadline = hop.deadline();
    this.context =
        deadline == null
            ? within.withCancellation()
            : within.withDeadline(deadline, hop.owner().threads().scheduler());
    this.refusal = hop.refusal();
    hop.reportStart();
    Request request = Objects.requireNonNull(hop.request());
    if (deadline != null && request.isWatched()) {
      // Not left to close(), which comes only after the work has been cancelled and cleaned up.
      context.addListener(unused -> request.ended(hop, result().verdict), Runnable::run);
    }
  }

  /** Returns the Context in which the scope's work runs. */
  public Context context() {
    return context;
  }

  /** Returns this scope if its work should start. Otherwise closes it, and throws the reason. */
  OpenScope orThrow() {
    if (hop.enforced() && (refusal != null || context.isCancelled())) {
      StatusRuntimeException failure = failure();
      close();
      throw failure;
    }
    return this;
  }

  /** Returns whether the scope's limits are carried out, not only reported. */
  public boolean isEnforced() {
    return hop.enforced();
  }

  /** Returns whether the scope has run out of time or been cancelled. */
  public boolean isOver() {
    return context.isCancelled() || Nanos.until(hop.deadline()) <= 0;
  }

  /** Returns whether the scope was cancelled from outside, with time to spare. */
  public boolean isAbandoned() {
    return result().code == Status.Code.CANCELLED;
  }

  /** Returns the error for work that the scope's end has stopped. */
  public StatusRuntimeException failure() {
    Result result = result();
    Verdict verdict = result.verdict;
    if (verdict == null) {
      return Status.CANCELLED
          .withDescription(
              result.code == Status.Code.OK ? "the scope has been closed" : "the caller has left")
          .withCause(context.cancellationCause())
          .asRuntimeException();
    }
    StatusRuntimeException failure = verdict.asException();
    Metadata trailers = Objects.requireNonNull(failure.getTrailers());
    Objects.requireNonNull(hop.request()).record(failure.getStatus(), trailers, verdict, false);
    return failure;
  }

  /**
   * Cancels what still runs in the scope, and reports it once. The Context is cancelled by the time
   * that any call returns.
   */
  public void close() {
    close(null);
  }

  /**
   * Closes a scope whose work may have failed, and then reports that failure's code and verdict.
   */
  public void close(@Nullable Throwable failure) {
    Result now = result();
    if (closed.compareAndSet(null, now)) {
      Result told = failure != null && now.code == Status.Code.OK ? now.failedWith(failure) : now;
      hop.reportEnd(told.code, told.verdict, 0, 0);
    }
    context.cancel(null);
  }

  private Result result() {
    Result settled = closed.get();
    if (settled != null) {
      return settled;
    }
    Verdict verdict = verdict();
    boolean ranOut = verdict != null && (hop.enforced() || isOver());
    Status.Code code =
        ranOut
            ? Status.Code.DEADLINE_EXCEEDED
            : context.isCancelled() ? Status.Code.CANCELLED : Status.Code.OK;
    return new Result(code, verdict);
  }

  private @Nullable Verdict verdict() {
    if (refusal != null) {
      return refusal;
    }

    boolean timedOut =
        hop.remaining() <= 0
            || Nanos.until(hop.deadline()) <= 0
            || (context.isCancelled()
                && Cancellations.statusOf(context).getCode() == Status.Code.DEADLINE_EXCEEDED);
    return timedOut ? hop.expired(Verdict.Stage.RUNNING) : null;
  }
}
