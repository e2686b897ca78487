package io.deadlinebudget.internal.scope;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.Allowance;
import io.deadlinebudget.internal.Cancellations;
import io.deadlinebudget.internal.Frame;
import io.deadlinebudget.internal.HopEvent;
import io.deadlinebudget.internal.Limits;
import io.deadlinebudget.internal.Nanos;
import io.deadlinebudget.internal.Request;
import io.deadlinebudget.internal.Service;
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
  private final Frame frame;
  private final Context.CancellableContext context;
  private final boolean enforced;

  /** The verdict on a scope that had too little from the start. */
  private final @Nullable Verdict refusal;

  /** How the scope stood when it was closed. Time that passes later does not change that. */
  private final AtomicReference<@Nullable Ending> closed = new AtomicReference<>();

  private record Ending(Status.Code code, @Nullable Verdict verdict) {
    Ending failedWith(Throwable failure) {
      return new Ending(
          Status.fromThrowable(failure).getCode(),
          verdict != null ? verdict : Verdict.from(failure).orElse(null));
    }
  }

  /**
   * Opens a scope under {@code parent}. One that is only observed keeps the parent's deadline and
   * reserve.
   */
  OpenScope(
      Standing parent,
      Hop.Kind kind,
      String name,
      Limits.Grant grant,
      long minimum,
      boolean enforced) {
    Service service = parent.service();
    Allowance allowance =
        new Allowance(
            service,
            Objects.requireNonNull(name, "name"),
            parent.now(),
            grant.nanos(),
            grant.limit(),
            enforced);
    boolean entry = kind == Hop.Kind.ENTRY;
    long ownReserve = entry ? service.reserveOf(grant.nanos()) : 0;
    Frame outer = parent.frame();
    Hop hop =
        service.events().heard()
            ? new HopEvent(
                kind,
                allowance,
                name,
                null,
                outer,
                parent.remaining(),
                entry ? ownReserve : parent.reserve())
            : null;
    Deadline deadline =
        enforced && grant.nanos() < parent.remaining()
            ? service.deadline(grant.nanos(), parent.deadline(), parent.remaining())
            : parent.deadline();
    // Some scopes hold in observe-only mode too. The hops within them are still only observed.
    Allowance inner =
        new Allowance(service, name, parent.now(), grant.nanos(), grant.limit(), parent.enforced());
    this.frame =
        new Frame(
            inner,
            deadline,
            enforced ? ownReserve : parent.reserve(),
            !entry && enforced ? grant.limit() : Limit.INHERITED,
            outer == null ? new Request(false) : outer.request(),
            hop);
    Context framed = frame.putIn(parent.context());
    this.context =
        deadline == null
            ? framed.withCancellation()
            : framed.withDeadline(deadline, service.threads().scheduler());
    this.enforced = enforced;
    this.refusal =
        grant.nanos() > 0 && grant.nanos() >= minimum ? null : allowance.refused(minimum);
    service.events().started(hop);
  }

  /** Returns the Context in which the scope's work runs. */
  public Context context() {
    return context;
  }

  /** Returns this scope if its work should start. Otherwise closes it, and throws the reason. */
  OpenScope orThrow() {
    if (enforced && (refusal != null || context.isCancelled())) {
      StatusRuntimeException failure = failure();
      close();
      throw failure;
    }
    return this;
  }

  /** Returns whether the scope's limits are carried out, not only reported. */
  public boolean isEnforced() {
    return enforced;
  }

  /** Returns whether the scope has run out of time or been cancelled. */
  public boolean isOver() {
    return context.isCancelled() || Nanos.until(frame.deadline()) <= 0;
  }

  /** Returns whether the scope was cancelled from outside, with time to spare. */
  public boolean isAbandoned() {
    return ending().code == Status.Code.CANCELLED;
  }

  /** Returns the error for work that the scope's end has stopped. */
  public StatusRuntimeException failure() {
    Ending ending = ending();
    Verdict verdict = ending.verdict;
    if (verdict == null) {
      return Status.CANCELLED
          .withDescription(
              ending.code == Status.Code.OK ? "the scope has been closed" : "the caller has left")
          .withCause(context.cancellationCause())
          .asRuntimeException();
    }
    StatusRuntimeException failure = verdict.asException();
    Metadata trailers = Objects.requireNonNull(failure.getTrailers());
    frame.request().record(failure.getStatus(), trailers, verdict, false);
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
    Ending now = ending();
    boolean first = closed.compareAndSet(null, now);
    Hop hop = frame.hop();
    if (first && hop != null) {
      Allowance allowance = frame.allowance();
      Ending told = failure != null && now.code == Status.Code.OK ? now.failedWith(failure) : now;
      allowance.service().events().ended(hop, told.code, allowance.spent(), 0, 0, told.verdict);
    }
    context.cancel(null);
  }

  private Ending ending() {
    Ending settled = closed.get();
    if (settled != null) {
      return settled;
    }
    Verdict verdict = verdict();
    boolean ranOut = verdict != null && (enforced || isOver());
    Status.Code code =
        ranOut
            ? Status.Code.DEADLINE_EXCEEDED
            : context.isCancelled() ? Status.Code.CANCELLED : Status.Code.OK;
    return new Ending(code, verdict);
  }

  private @Nullable Verdict verdict() {
    if (refusal != null) {
      return refusal;
    }
    Allowance allowance = frame.allowance();
    boolean timedOut =
        allowance.remaining() <= 0
            || Nanos.until(frame.deadline()) <= 0
            || (context.isCancelled()
                && Cancellations.statusOf(context).getCode() == Status.Code.DEADLINE_EXCEEDED);
    return timedOut ? allowance.expired(Verdict.Stage.RUNNING) : null;
  }
}
