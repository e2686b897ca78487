package io.deadlinebudget.internal.grpc.admission;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.admission.Method;
import io.deadlinebudget.internal.admission.Ticket;
import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A call that needs a permit. It waits by holding back its handler's {@code request(n)}, so gRPC
 * leaves the message unparsed and later delivers it on the server's own executor.
 *
 * <p>Decisions come from any thread. The monitor guards the held-back demand.
 */
final class AdmittedCall<Q, A> extends WatchedCall<Q, A> {
  private final SharedPermits permits;
  private final Status.Code shedCode;
  private final Ticket ticket;
  private volatile @Nullable WatchedListener<Q> listener;
  private boolean invited;
  private int heldBack;

  AdmittedCall(
      InboundCall<Q, A> inbound, Method method, SharedPermits permits, Status.Code shedCode) {
    super(inbound);
    this.permits = permits;
    this.shedCode = shedCode;
    this.ticket =
        new Ticket(method, inbound.hop().startNanos(), inbound.hop().granted()) {
          @Override
          public void carryOut(Decision decision) {
            switch (decision) {
              case INVITE -> invite();
              case RUN -> service().threads().execute(requireNonNull(listener)::resume);
              case SHED_OVERLOAD -> inbound.refuse(overloaded(inbound), shedCode);
              case SHED_CANNOT_FINISH -> refuseAsTooLate();
            }
          }
        };
  }

  static Verdict overloaded(InboundCall<?, ?> call) {
    return call.hop().verdict(Limit.OVERLOAD, Verdict.Stage.NOT_STARTED);
  }

  ServerCall.Listener<Q> start(Metadata headers, ServerCallHandler<Q, A> next) {
    permits.arrive(ticket);
    if (inbound.isCut()) {
      callEnded();
      return new ServerCall.Listener<>() {};
    }
    WatchedListener<Q> started = new WatchedListener<>(this, startHandler(headers, next));
    listener = started;
    return started;
  }

  @Override
  public void request(int messages) {
    synchronized (this) {
      if (!invited) {
        heldBack = (int) Math.min(Integer.MAX_VALUE, (long) heldBack + messages);
        return;
      }
    }
    super.request(messages);
  }

  @Override
  boolean requestArrived() {
    return permits.requestArrived(ticket);
  }

  @Override
  void workEnded(boolean ran, boolean succeeded, long endedAt) {
    if (ran) {
      permits.finish(ticket, succeeded, endedAt);
    } else {
      permits.leave(ticket);
    }
  }

  @Override
  long grace() {
    return permits.lease();
  }

  private void invite() {
    int messages;
    synchronized (this) {
      invited = true;
      messages = heldBack;
      heldBack = 0;
    }
    if (messages > 0) {
      super.request(messages);
    }
  }

  /** A call that had too little time from the start is no sign of overload. */
  private void refuseAsTooLate() {
    ActiveHop hop = inbound.hop();
    if (ticket.waited && hop.remaining() > 0) {
      inbound.refuse(overloaded(inbound).withNeeded(Duration.ofNanos(ticket.needed)), shedCode);
    } else {
      inbound.refuse(hop.refused(ticket.needed), Status.Code.DEADLINE_EXCEEDED);
    }
  }
}
