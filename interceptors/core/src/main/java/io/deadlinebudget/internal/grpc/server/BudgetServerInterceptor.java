package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.internal.grpc.HopNames;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Priority;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import java.util.Objects;

/** Gives each inbound call its budget and its reserve, and starts it if it is worth starting. */
public final class BudgetServerInterceptor implements ServerInterceptor {
  private final Service service;
  private final Gate gate;

  public BudgetServerInterceptor(Service service, Gate gate) {
    this.service = service;
    this.gate = gate;
  }

  /**
   * Returns this interceptor for grpc-java's own server. That always puts the caller's deadline in
   * the Context, so if it is missing there, an outer interceptor has dropped it on purpose.
   */
  public ServerInterceptor forGrpcJava() {
    return new ServerInterceptor() {
      @Override
      public <Q, A> ServerCall.Listener<Q> interceptCall(
          ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        return start(Inheritance.of(Context.current(), service), call, headers, next);
      }
    };
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    Inheritance from = TimeoutHeader.addTo(Inheritance.of(Context.current(), service), headers);
    return start(from, call, headers, next);
  }

  private <Q, A> ServerCall.Listener<Q> start(
      Inheritance from, ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    if (from.parent() != null && from.parent().owner().equals(service)) {
      // Registered twice. A second pass would wait for a permit that the first one holds.
      return next.startCall(call, headers);
    }
    MethodDescriptor<Q, A> method = call.getMethodDescriptor();
    Settings settings = from.settings();
    Limits limits = settings.inbound().limitsOf(method);
    PriorityHeaders.Rank sent = settings.edge() ? null : PriorityHeaders.rank(headers);
    Priority priority =
        sent != null
            ? sent.priority()
            : Objects.requireNonNullElse(limits.priority(), Priority.NORMAL);
    Request request =
        new Request(
            settings.downwardStop() && RetryHeaders.isRetried(headers),
            sent == null || sent.cohort() == PriorityHeaders.NO_COHORT
                ? service.drawCohort()
                : sent.cohort(),
            null);
    service.audit().used(Section.INBOUND, method.getFullMethodName(), from.now());
    long arrival = Arrival.of(from.context(), from.now());
    ActiveHop hop =
        from.inbound(HopNames.of(method, limits, null), limits, arrival, priority, request);

    InboundCall<Q, A> inbound = new InboundCall<>(call, hop, from.context());
    boolean interrupts = limits.interrupt() && hop.enforced();
    ServerCallHandler<Q, A> handler = interrupts ? new InterruptingHandler<>(inbound, next) : next;
    return InboundListener.start(inbound, headers, handler, gate, from.now());
  }
}
