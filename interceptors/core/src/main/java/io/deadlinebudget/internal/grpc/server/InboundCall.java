package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.wire.Causes;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An inbound call with its budget: it is refused when too little is left, cut when its cap fires,
 * given an {@link EarlyAnswer} when its handler is stuck after a timeout, and otherwise answers as
 * its handler says. The methods that it adds to a server call may be called from any thread; {@link
 * GuardedCall} settles who ends it.
 */
public final class InboundCall<Q, A> extends CoroutineAwareCall<Q, A>
    implements Request.Watcher, Context.CancellationListener {
  private static final Set<String> INFRASTRUCTURE =
      Set.of(
          "grpc.health.v1.Health",
          "grpc.reflection.v1.ServerReflection",
          "grpc.reflection.v1alpha.ServerReflection");

  private final ActiveHop hop;
  private final Context context;
  private final @Nullable CapContext capped;
  private final @Nullable InboundReport report;

  /** Null until a part of the handler runs out. Set under the monitor. */
  private volatile @Nullable EarlyAnswer early;

  /** Whether the handler has claimed the reserve or sent its result, or the call is over. */
  private volatile boolean needsNoEarlyAnswer;

  /** Only gRPC's events, which come one at a time, use it. */
  private boolean requestArrived;

  InboundCall(ServerCall<Q, A> call, ActiveHop hop, Context callers) {
    super(call);
    this.hop = hop;
    // A deadline that the Context has already has gRPC's timer, so only another one needs ours.
    boolean timed = hop.enforced() && !Objects.equals(hop.deadline(), Nanos.deadlineOf(callers));
    this.capped = timed ? new CapContext(callers, hop) : null;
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
    if (hop.enforced() && hop.deadline() != null) {
      request().watchWith(this);
    }
    if (capped != null || report != null) {
      context.addListener(this, Runnable::run);
    }
  }

  /** Refuses the call unless its caller still waits and enough is left. Returns if it goes on. */
  boolean check(long now) {
    long remaining = hop.remainingAt(now);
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
    boolean starts = check(hop.owner().now());
    if (starts && report != null) {
      report.handlerStarted();
    }
    return starts;
  }

  /** Checks a call that takes one request. If it is refused, it is cut and gets no more events. */
  void startHandlerOnce() {
    if (!requestArrived && !isCut()) {
      requestArrived = true;
      startHandler();
    }
  }

  /** Ends the call with a verdict. One that is only observed goes on, and the verdict is noted. */
  public void refuse(Verdict verdict, Status.Code code) {
    if (hop.carriesOut(verdict)) {
      cut(Answer.of(code, verdict));
    }
  }

  /**
   * Answers for a handler whose Context is cancelled, so that whatever it makes of an interrupt is
   * dropped. Returns false if the handler has answered, and so is left to finish its work.
   */
  boolean cutForInterrupt() {
    cutIfCapFired();
    boolean ranOut =
        hop.granted() != Nanos.NONE && Cancellations.isTimeout(hop.remaining(), hop.granted());
    cut(ranOut ? timeout() : Answer.of(Status.CANCELLED));
    return isCut();
  }

  /** Answers for a handler that threw. Returns false if gRPC must deal with it as usual. */
  public boolean answerThrown(Throwable thrown) {
    if (hop.enforced()) {
      Status.Code code = Causes.statusOf(thrown).getCode();
      failed(code);
      Answer timeout = Answer.thrown(thrown, hop);
      if (timeout != null && cut(timeout)) {
        return true;
      }
      cutIfCapFired();
      boolean ofOurInterrupt =
          hop.settings().inbound().interrupts(hop.method()) && Answer.isInterrupt(thrown);
      if (isCut() && (timeout != null || code == Status.Code.CANCELLED || ofOurInterrupt)) {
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
  public void began(ActiveHop part) {
    // Only a scope that spends the reserve lasts as long as the call itself.
    boolean spendsReserve =
        part.kind() == Hop.Kind.SCOPE && Objects.equals(part.deadline(), hop.deadline());
    progressed(spendsReserve);
  }

  @Override
  public void ranOut(ActiveHop part, Verdict verdict) {
    if (verdict.stage() == Verdict.Stage.NOT_STARTED) {
      return; // Work that never started needs no cleaning up.
    }
    EarlyAnswer answer;
    synchronized (this) {
      if (early == null) {
        early = new EarlyAnswer(hop, due -> cut(Answer.silentSince(due)));
      }
      answer = early;
    }
    if (!needsNoEarlyAnswer) {
      answer.ranOut(part, verdict);
    }
  }

  @Override
  public void cancelled(Context unused) {
    cutIfCapFired();
    if (report != null) {
      report.callerLeft();
    }
  }

  @Override
  public void sendMessage(A message) {
    progressed(getMethodDescriptor().getType().serverSendsOneMessage());
    super.sendMessage(message);
  }

  @Override
  public void close(Status status, Metadata trailers) {
    if (status.isOk()) {
      progressed(true);
    } else {
      failed(status.getCode());
    }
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

  /** Stops the call's timers. gRPC has finished with the call, or never got its listener. */
  void release(boolean cancelled) {
    stopEarlyAnswer();
    EarlyAnswer answer = early;
    if (answer != null) {
      answer.released();
    }
    if (!isCut()) {
      // The Context may be kept for long. After a cut, a late fallback still has to be noticed.
      request().watchWith(null);
    }
    if (report != null) {
      // An outer interceptor may have closed the call, and given it a Context that outlives it.
      report.callerLeft();
      context.removeListener(this);
    }
    if (capped != null) {
      // As in plain gRPC, only a call that ended normally cancels its Context without a cause.
      capped.context().cancel(cancelled ? Status.CANCELLED.asRuntimeException() : null);
    }
  }

  private Request request() {
    return Objects.requireNonNull(hop.request());
  }

  /** Notes a sign of life from the handler, which may show that it has {@code recovered}. */
  private void progressed(boolean recovered) {
    if (recovered) {
      stopEarlyAnswer();
    }
    EarlyAnswer answer = early;
    if (answer != null) {
      answer.progressed(recovered);
    }
  }

  private void failed(Status.Code code) {
    EarlyAnswer answer = early;
    if (answer != null && code != Status.Code.CANCELLED) {
      answer.failed();
    }
  }

  private void stopEarlyAnswer() {
    if (needsNoEarlyAnswer) {
      return;
    }
    needsNoEarlyAnswer = true;
    EarlyAnswer answer = early;
    if (answer != null) {
      answer.stop();
    }
  }

  private void cutIfCapFired() {
    if (capped != null && Nanos.until(hop.deadline()) <= 0) {
      cut(timeout());
    }
  }

  private Answer timeout() {
    EarlyAnswer answer = early;
    Verdict stuck = answer == null ? null : answer.verdictAtCap();
    Verdict verdict = stuck != null ? stuck : hop.expired(Verdict.Stage.RUNNING);
    return Answer.of(Status.Code.DEADLINE_EXCEEDED, verdict);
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
