package io.deadlinebudget.internal.route;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.grpc.admission.AdmissionGate;
import io.deadlinebudget.internal.grpc.admission.RouteTicket;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.interrupt.Interruption;
import io.deadlinebudget.internal.runtime.HandedOffContext;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.spi.InboundRequest;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A request to a route, from its arrival to its end. Any thread may call it. The monitor settles
 * whether admission, the timer or the end decides about the start, and who gives the permit back.
 * Nothing is called under it.
 */
final class RouteRequest implements InboundRequest {
  private final ActiveHop hop;
  private final boolean interrupts;

  /** Has the timer, and is cancelled at any end: without a cause if that is a normal one. */
  private final Context.CancellableContext lifetime;

  /** The handler's, which has the same deadline but outlives a normal end. */
  private final Context.CancellableContext context;

  private final @Nullable RouteTicket ticket;
  private final WaitingThreads waitingThreads;
  private final CompletableFuture<Boolean> admitted = new CompletableFuture<>();

  private volatile @Nullable Future<?> waitTimer;
  private volatile boolean waits;

  /** Whether the response began within the budget, and so may last beyond it. */
  private volatile boolean responding;

  private volatile @Nullable Verdict refusal;
  private volatile @Nullable Verdict verdict;

  /** How long the request waited until it was started or refused. */
  @GuardedBy("this")
  private long queued = Nanos.NONE;

  @GuardedBy("this")
  private boolean started;

  @GuardedBy("this")
  private Status.@Nullable Code endedWith;

  /** The threads that run the handler. They keep the permit, even after the end. */
  @GuardedBy("this")
  private int attached;

  private RouteRequest(
      ActiveHop hop,
      boolean interrupts,
      Context outer,
      AdmissionGate gate,
      WaitingThreads waitingThreads) {
    this.waitingThreads = waitingThreads;
    this.interrupts = interrupts;
    this.hop = hop;
    Deadline deadline = hop.deadline();
    this.lifetime =
        deadline == null
            ? Context.ROOT.withCancellation()
            : Context.ROOT.withDeadline(deadline, hop.owner().threads().scheduler());
    Context within = HandedOffContext.endedBy(hop.putIn(outer), lifetime);
    this.context =
        deadline == null
            ? within.withCancellation()
            : within.withDeadline(deadline, Threads.NO_TIMERS);
    this.ticket = RouteTicket.of(gate, hop, this::carryOut);
  }

  static RouteRequest begin(
      ActiveHop hop,
      boolean interrupts,
      Context outer,
      AdmissionGate gate,
      WaitingThreads waitingThreads) {
    RouteRequest request = new RouteRequest(hop, interrupts, outer, gate, waitingThreads);
    hop.reportStart();
    request.askForAdmission();
    request.lifetime.addListener(unused -> request.lifetimeOver(), Runnable::run);
    return request;
  }

  @Override
  public Context context() {
    return context;
  }

  @Override
  public CompletionStage<Boolean> admitted() {
    return admitted.copy();
  }

  @Override
  public boolean awaitAdmission() throws InterruptedException {
    if (admitted.isDone() || queueIsBoundedByThePolicy()) {
      return decision();
    }
    long patience = waitingThreads.enter();
    Future<?> timer = patience == Nanos.NONE ? null : after(patience, this::freeTheThread);
    try {
      return decision();
    } finally {
      waitingThreads.leave();
      if (timer != null) {
        timer.cancel(false);
      }
    }
  }

  @Override
  public Runnable attach() {
    synchronized (this) {
      attached++;
    }
    Context previous = context.attach();
    // An interrupt could break a response that is on its way.
    Interruption interruption =
        interrupts ? Interruption.start(hop, context, () -> !responding) : null;
    return () -> {
      if (interruption != null) {
        interruption.stop();
      }
      context.detach(previous);
      synchronized (this) {
        attached--;
      }
      returnThePermitIfDone();
      if (hop.enforced() && hop.remaining() < 0 && !responding) {
        Duration overrun = Duration.ofNanos(-hop.remaining());
        hop.owner().events().tell(listener -> listener.onOverrun(hop, overrun));
      }
    };
  }

  @Override
  public Failure explain(@Nullable Throwable thrown) {
    Verdict refused = refusal;
    RouteFailure failure =
        refused != null ? RouteFailure.refused(hop, refused) : RouteFailure.of(hop, thrown);
    if (failure.verdict() != null) {
      verdict = failure.verdict();
    }
    return failure;
  }

  @Override
  public void responseStarted(Status.Code code) {
    if (hop.remaining() > 0) {
      responding = true;
    }
    if (ticket != null && !ticket.countsStreams()) {
      ticket.end(code, hasStarted());
    }
  }

  @Override
  public void end(Status.Code code) {
    long waited;
    synchronized (this) {
      if (endedWith != null) {
        return;
      }
      endedWith = code;
      queued = Math.min(queued, hop.spent());
      waited = waits ? queued : 0;
    }
    Future<?> pending = waitTimer;
    if (pending != null) {
      pending.cancel(false);
    }
    returnThePermitIfDone();
    Verdict last = code == Status.Code.OK ? null : verdict;
    if (last == null && !hop.enforced() && hop.remaining() <= 0) {
      hop.carriesOut(hop.expired(Verdict.Stage.RUNNING));
    }
    hop.reportEnd(code, last, waited, 0);
    boolean stopsWork =
        hop.enforced() && (code == Status.Code.CANCELLED || code == Status.Code.DEADLINE_EXCEEDED);
    lifetime.cancel(stopsWork ? code.toStatus().asRuntimeException() : null);
    admitted.complete(false);
  }

  private void askForAdmission() {
    Verdict tooLittle = hop.refusal();
    if (tooLittle != null && hop.enforced()) {
      decide(tooLittle);
    } else if (ticket == null) {
      carryOut(Decision.RUN);
    } else {
      ticket.start();
      waits = !admitted.isDone();
    }
    if (waits && hop.deadline() == null) {
      // A protocol may not notice that the caller has left, so nothing else would end the wait.
      waitTimer = after(Settings.DEFAULT_TIMEOUT.toNanos(), () -> carryOut(Decision.SHED));
    }
  }

  private boolean decision() throws InterruptedException {
    try {
      return admitted.get();
    } catch (ExecutionException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** Whoever sets a bound has chosen how many threads may wait. */
  private boolean queueIsBoundedByThePolicy() {
    return hop.settings()
        .admission()
        .find(hop.method(), null)
        .filter(rule -> Bounds.hasChosenQueueBound(rule.admission()))
        .isPresent();
  }

  private void freeTheThread() {
    if (!admitted.isDone()) {
      waitingThreads.waitedInVain();
      carryOut(Decision.SHED);
    }
  }

  private Future<?> after(long nanos, Runnable task) {
    return hop.owner().threads().scheduler().schedule(task, nanos, NANOSECONDS);
  }

  private void returnThePermitIfDone() {
    Status.Code code;
    synchronized (this) {
      code = attached == 0 ? endedWith : null;
    }
    if (ticket != null && code != null) {
      ticket.end(code, hasStarted());
    }
  }

  private void lifetimeOver() {
    Throwable cause = lifetime.cancellationCause();
    if (cause == null) {
      return;
    }
    // After the end, neither of these two changes anything. Before it, the timer has fired.
    decide(hop.expired(Verdict.Stage.NOT_STARTED));
    if (ticket != null) {
      ticket.missed();
    }
    context.cancel(cause);
  }

  private void carryOut(Decision decision) {
    long remaining = hop.remaining();
    decide(
        switch (decision) {
          case RUN, INVITE ->
              remaining <= 0 || remaining < hop.minimum() ? hop.refused(hop.minimum()) : null;
          case SHED ->
              hop.verdict(Limit.OVERLOAD, Verdict.Stage.NOT_STARTED).withPriority(hop.priority());
          case TOO_SHORT -> hop.refused(Objects.requireNonNull(ticket).method().quickCall());
        });
  }

  /** Starts the request, or refuses it for the {@code reason}. Only the first decision counts. */
  private void decide(@Nullable Verdict reason) {
    boolean starts = reason == null || !hop.carriesOut(reason);
    synchronized (this) {
      if (queued != Nanos.NONE) {
        return;
      }
      queued = hop.spent();
      started = starts;
      refusal = starts ? null : reason;
    }
    admitted.complete(starts);
  }

  private synchronized boolean hasStarted() {
    return started;
  }
}
