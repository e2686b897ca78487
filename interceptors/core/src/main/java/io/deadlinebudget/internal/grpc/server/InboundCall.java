package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An inbound call with its budget: it is refused when too little is left, cut when its cap fires,
 * and otherwise answers as its handler says. The methods that it adds to a server call may be
 * called from any thread; {@link GuardedCall} settles who ends it.
 */
public final class InboundCall<Q, A> extends GuardedCall<Q, A> {
  private static final Set<String> INFRASTRUCTURE =
      Set.of(
          "grpc.health.v1.Health",
          "grpc.reflection.v1.ServerReflection",
          "grpc.reflection.v1alpha.ServerReflection");

  private final ActiveHop hop;
  private final Context context;
  private final @Nullable CapContext capped;
  private final @Nullable InboundReport report;

  InboundCall(ServerCall<Q, A> call, ActiveHop hop, Context callers) {
    super(call);
    this.hop = hop;
    // The caller's deadline has gRPC's timer already, so only a tighter one needs ours.
    this.capped = hop.tightens() ? new CapContext(callers, hop) : null;
    this.context = hop.putIn(capped == null ? callers : capped.context());
    this.report = hop.owner().events().heard() ? new InboundReport(hop) : null;
  }

  /** Returns whether a method is a health check or reflection, which are never refused. */
  public static boolean isInfrastructure(MethodDescriptor<?, ?> method) {
    String service = method.getServiceName();
    return service != null && INFRASTRUCTURE.contains(service);
  }

  /** Returns the call's budget, what remains of it, and whether it is enforced. */
  public ActiveHop hop() {
    return hop;
  }

  /** Returns the Context in which the handler runs. */
  public Context context() {
    return context;
  }

  /** Returns the budget on top of another Context, which an outer interceptor has attached. */
  Context contextOver(Context outer) {
    return hop.putIn(capped == null ? outer : capped.over(outer));
  }

  /** Reports the call, and watches its Context if the cap or a listener needs that. */
  void begin() {
    hop.reportStart();
    if (capped != null || report != null) {
      context.addListener(unused -> contextCancelled(), Runnable::run);
    }
  }

  /** Refuses the call unless its caller still waits and enough is left. Returns if it goes on. */
  boolean check() {
    long remaining = hop.remaining();
    long minimum =
        hop.minimum() == 0 || isInfrastructure(getMethodDescriptor()) ? 0 : hop.minimum();
    if (remaining <= 0 || remaining < minimum) {
      refuse(hop.refused(minimum), Status.Code.DEADLINE_EXCEEDED);
    } else if (context.isCancelled() && hop.enforced()) {
      cut(Answer.of(Cancellations.statusOf(context)));
    }
    return !isCut();
  }

  /** Checks the call once more, right before its handler. Returns whether the handler may run. */
  public boolean startHandler() {
    boolean starts = check();
    if (starts && report != null) {
      report.handlerStarted();
    }
    return starts;
  }

  /** Ends the call with a verdict. One that is only observed goes on, and the verdict is noted. */
  public void refuse(Verdict verdict, Status.Code code) {
    if (hop.carriesOut(verdict)) {
      cut(Answer.of(code, verdict));
    }
  }

  /** Answers for a handler that threw. Returns false if gRPC must deal with it as usual. */
  public boolean answerThrown(Throwable thrown) {
    if (hop.enforced()) {
      Status.Code code = Status.fromThrowable(thrown).getCode();
      if (code == Status.Code.DEADLINE_EXCEEDED && cut(Answer.thrown(thrown, hop))) {
        return true;
      }
      cutIfCapFired();
      if (isCut() && (code == Status.Code.DEADLINE_EXCEEDED || code == Status.Code.CANCELLED)) {
        return true;
      }
      Answer.amendTrailersOf(thrown, hop);
    }
    if (report != null) {
      report.ended(Status.Code.UNKNOWN, null);
    }
    return false;
  }

  @Override
  public void close(Status status, Metadata trailers) {
    // A handler that watches its Context can get here before the cap's timer does.
    if (status.getCode() != Status.Code.DEADLINE_EXCEEDED) {
      cutIfCapFired();
    }
    if (!claimClose()) {
      handlerStopped();
      return;
    }
    if (status.isOk()) {
      if (report != null) {
        report.answered(Status.Code.OK, null);
      }
      super.close(status, trailers);
      return;
    }
    Answer answer = Answer.failed(status, trailers, hop);
    if (report != null) {
      report.answered(status.getCode(), answer.verdict());
    }
    Answer shown = answer.shownBy(hop.settings());
    super.close(shown.status(), shown.trailers());
  }

  /** Notes that the handler has returned or answered, which may be after its caller left. */
  public void handlerStopped() {
    if (report != null) {
      report.handlerStopped();
    }
  }

  /** Stops the cap's timer. gRPC has finished with the call, or never got its listener. */
  void release(boolean cancelled) {
    if (cancelled && report != null) {
      report.callerLeft();
    }
    if (capped != null) {
      capped.context().cancel(null);
    }
  }

  private void contextCancelled() {
    cutIfCapFired();
    if (report != null) {
      report.callerLeft();
    }
  }

  private void cutIfCapFired() {
    if (capped != null && Nanos.until(hop.deadline()) <= 0) {
      cut(Answer.of(Status.Code.DEADLINE_EXCEEDED, hop.expired(Verdict.Stage.RUNNING)));
    }
  }

  private boolean cut(Answer answer) {
    if (!claimCut()) {
      return false;
    }
    if (report != null) {
      report.cut(answer.status().getCode(), answer.verdict());
    }
    Answer shown = answer.shownBy(hop.settings());
    closeCut(shown.status(), shown.trailers());
    return true;
  }
}
