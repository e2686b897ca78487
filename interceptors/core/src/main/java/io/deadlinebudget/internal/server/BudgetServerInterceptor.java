package io.deadlinebudget.internal.server;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.Allowance;
import io.deadlinebudget.internal.Frame;
import io.deadlinebudget.internal.HopEvent;
import io.deadlinebudget.internal.Limits;
import io.deadlinebudget.internal.Nanos;
import io.deadlinebudget.internal.PolicyTable;
import io.deadlinebudget.internal.Request;
import io.deadlinebudget.internal.RetryHeaders;
import io.deadlinebudget.internal.Service;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;

/** Gives each inbound call its budget and its reserve, and starts it if it is worth starting. */
public final class BudgetServerInterceptor implements ServerInterceptor {
  private final Service service;
  private final PolicyTable policies;
  private final Gate gate;

  public BudgetServerInterceptor(Service service, PolicyTable policies, Gate gate) {
    this.service = service;
    this.policies = policies;
    this.gate = gate;
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    Context parent = Context.current();
    Frame outer = Frame.of(parent);
    if (outer != null && outer.allowance().service().equals(service)) {
      // Registered twice. A second pass would wait for a permit that the first one holds.
      return next.startCall(call, headers);
    }
    MethodDescriptor<Q, A> method = call.getMethodDescriptor();
    Limits limits = policies.limitsOf(method);
    boolean enforced = service.modes().enforces(method, service.modes().enforces());

    Deadline callers = Nanos.deadlineOf(parent);
    long remaining = Nanos.until(callers);
    long now = service.now();
    long arrival = Arrival.of(parent, now);
    long queued = now - arrival;
    long received = callers == null ? Nanos.NONE : remaining + queued;
    Limits.Grant grant = limits.inbound(received);
    Allowance allowance =
        new Allowance(
            service, method.getFullMethodName(), arrival, grant.nanos(), grant.limit(), enforced);

    // The caller's deadline has gRPC's timer already, so only a tighter one needs ours.
    Context.CancellableContext capped =
        enforced && grant.nanos() < received
            ? parent.withDeadline(
                service.deadline(grant.nanos() - queued, callers, remaining),
                service.threads().scheduler())
            : null;
    Context limited = capped == null ? parent : capped;
    long reserve = service.reserveOf(enforced ? grant.nanos() : received);
    Hop hop =
        service.events().heard()
            ? new HopEvent(
                Hop.Kind.INBOUND,
                allowance,
                HopEvent.labelOf(method, limits),
                null,
                null,
                received,
                reserve)
            : null;
    Request request = new Request(service.downwardStop() && RetryHeaders.isRetried(headers));
    Frame frame =
        new Frame(allowance, Nanos.deadlineOf(limited), reserve, Limit.INHERITED, request, hop);
    InboundCall<Q, A> inbound =
        new InboundCall<>(call, frame, frame.putIn(limited), capped, limits);
    return InboundListener.start(inbound, headers, next, gate);
  }
}
