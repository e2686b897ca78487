package io.deadlinebudget.internal.grpc.admission;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.admission.MethodLoad;
import io.deadlinebudget.internal.admission.SharedLimit;
import io.deadlinebudget.internal.admission.Ticket;
import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Priority;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A call that goes through admission. It waits by holding back its handler's {@code request(n)}, so
 * gRPC leaves the message unparsed and later delivers it on the server's own executor.
 *
 * <p>Decisions come from any thread.
 */
final class AdmittedCall<Q, A> extends WatchedCall<Q, A> {
  /** A coroutine closes its call as it ends. This is in case an interceptor drops that close. */
  private static final long COROUTINE_GRACE = TimeUnit.SECONDS.toNanos(30);

  private final Dispatcher dispatcher;
  private final CallTicket ticket;

  /** Null if the call met no limit. */
  private volatile @Nullable WaitingListener<Q> waiting;

  AdmittedCall(
      InboundCall<Q, A> inbound, Dispatcher dispatcher, MethodLoad method, SharedLimit shared) {
    super(inbound);
    this.dispatcher = dispatcher;
    this.ticket = new CallTicket(method, shared, inbound.hop(), !takesOneRequest());
  }

  ServerCall.Listener<Q> start(Metadata headers, ServerCallHandler<Q, A> next, Callers callers) {
    ActiveHop hop = inbound.hop();
    long now = hop.owner().now();
    if (!hop.enforced()) {
      ticket.caller = callers.of(inbound, headers);
      if (dispatcher.limiter.observe(ticket, now)) {
        shed();
      }
    } else if (!dispatcher.limiter.tryAdmit(ticket, now)) {
      ticket.caller = callers.of(inbound, headers);
      return startUnderLimit(headers, next);
    }
    watchContext();
    return new WatchedListener<>(this, startHandler(headers, next));
  }

  private ServerCall.Listener<Q> startUnderLimit(Metadata headers, ServerCallHandler<Q, A> next) {
    WaitingListener<Q> listener = new WaitingListener<>(this, () -> startHandler(headers, next));
    waiting = listener;
    Decision decision = dispatcher.arrive(ticket);
    watchContext();
    if (decision == Decision.RUN) {
      listener.invite();
      return new WatchedListener<>(this, startHandler(headers, next));
    }
    if (decision != null) {
      ticket.carryOut(decision);
    }
    // A handler that takes a stream of requests goes to work as soon as it is started.
    if (takesOneRequest() && !inbound.isCut()) {
      listener.startHandler();
    }
    return listener;
  }

  @Override
  public void request(int messages) {
    inbound.noteRequest(messages);
    WaitingListener<Q> listener = waiting;
    if (listener == null || !listener.holdsBack(messages)) {
      super.request(messages);
    }
  }

  /** The whole request of a call that met a limit is here. Returns whether it may run now. */
  boolean requestArrived() {
    Decision decision = dispatcher.requestArrived(ticket);
    if (decision != null && decision != Decision.RUN) {
      ticket.carryOut(decision);
    }
    return decision == Decision.RUN;
  }

  @Override
  void missed() {
    dispatcher.missed(ticket);
  }

  @Override
  void workEnded(Result result, long endedAt, boolean mayBeOnTimer) {
    dispatcher.end(ticket, result, endedAt, mayBeOnTimer);
  }

  /**
   * An outer interceptor can cancel a Context without ending the call, and no event would follow.
   */
  @Override
  void leftBeforeStarting() {
    if (waiting != null && inbound.context().isCancelled()) {
      inbound.startHandler(); // It refuses, which closes the call.
    }
  }

  @Override
  boolean holdsUntilClosed() {
    return admission().holdAfterCancel().isPresent() || inbound.closesWhenDone();
  }

  @Override
  long grace() {
    long usual = inbound.closesWhenDone() ? COROUTINE_GRACE : ticket.method().lease();
    return admission().holdAfterCancel().map(Nanos::of).orElse(usual);
  }

  /** Returns the setting under which the call began. */
  private Admission admission() {
    return requireNonNull(inbound.hop().settings().admissionOf(getMethodDescriptor())).admission();
  }

  private void shed() {
    ActiveHop hop = inbound.hop();
    inbound.refuse(
        hop.verdict(Limit.OVERLOAD, Verdict.Stage.NOT_STARTED).withPriority(hop.priority()),
        admission().shedCode());
  }

  private final class CallTicket extends Ticket {
    /** Set before the call comes to the limiter's lock. One that meets no limit is not named. */
    Object caller = Callers.UNKNOWN;

    CallTicket(MethodLoad method, SharedLimit shared, ActiveHop hop, boolean hasRequest) {
      super(method, shared, hop.startNanos(), hop.granted(), hasRequest);
    }

    @Override
    protected Priority priority() {
      return inbound.hop().priority();
    }

    @Override
    protected int cohort() {
      return requireNonNull(inbound.hop().request()).cohort();
    }

    @Override
    protected Object caller() {
      return caller;
    }

    @Override
    protected void carryOut(Decision decision) {
      switch (decision) {
        case INVITE -> requireNonNull(waiting).invite();
        case RUN -> requireNonNull(waiting).resume();
        case SHED -> shed();
        case TOO_SHORT ->
            inbound.refuse(
                inbound.hop().refused(method().quickCall()), Status.Code.DEADLINE_EXCEEDED);
      }
    }
  }
}
