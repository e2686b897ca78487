package io.deadlinebudget.internal.client;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.Allowance;
import io.deadlinebudget.internal.Frame;
import io.deadlinebudget.internal.HopEvent;
import io.deadlinebudget.internal.Limits;
import io.deadlinebudget.internal.Nanos;
import io.deadlinebudget.internal.Outgoing;
import io.deadlinebudget.internal.PolicyTable;
import io.deadlinebudget.internal.Service;
import io.deadlinebudget.internal.retry.RetryChannel;
import io.deadlinebudget.internal.retry.RetryRoute;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import org.jspecify.annotations.Nullable;

/** Gives each outbound call its budget, and refuses it if that is too little. */
public final class BudgetClientInterceptor implements ClientInterceptor {
  private final Service service;
  private final PolicyTable policies;
  private final @Nullable RetryChannel retries;

  /** With no {@code retries}, it handles deadlines only and may serve any number of channels. */
  public BudgetClientInterceptor(
      Service service, PolicyTable policies, @Nullable RetryChannel retries) {
    this.service = service;
    this.policies = policies;
    this.retries = retries;
  }

  @Override
  public <Q, A> ClientCall<Q, A> interceptCall(
      MethodDescriptor<Q, A> method, CallOptions stubs, Channel next) {
    Context context = Context.current();
    Frame frame = Frame.of(context);
    Limits limits = policies.limitsOf(method);
    RetryRoute route = retries == null ? null : retries.route(method, next);
    MethodConfig config = route == null ? null : route.config();
    boolean enforced =
        service
            .modes()
            .enforces(
                method, frame == null ? service.modes().enforces() : frame.allowance().enforced());

    long start = service.now();
    Deadline parent = Nanos.deadlineOf(context);
    long inherited = Nanos.until(parent);
    Limits.Grant spendable = Frame.spendable(frame, parent, inherited, service);
    long explicit = Nanos.until(stubs.getDeadline());
    long configTimeout = config == null ? Nanos.NONE : Nanos.orNone(config.timeout());
    Limits.Grant grant = limits.outbound(spendable, explicit, configTimeout);

    // An observed call still gets the config's timeout, as it would from the channel itself.
    long timeout = enforced ? grant.nanos() : configTimeout;
    CallOptions options = stubs;
    if (timeout < explicit && timeout <= inherited) {
      options = options.withDeadline(service.deadline(timeout, parent, inherited));
    }
    if (config != null && config.waitForReady()) {
      options = options.withWaitForReady();
    }

    Allowance allowance =
        new Allowance(
            service, method.getFullMethodName(), start, grant.nanos(), grant.limit(), enforced);
    Hop hop =
        service.events().heard()
            ? new HopEvent(
                Hop.Kind.OUTBOUND,
                allowance,
                HopEvent.labelOf(method, limits),
                next.authority(),
                frame,
                inherited,
                inherited - spendable.nanos())
            : null;
    Outgoing<Q, A> outgoing =
        new Outgoing<>(
            method,
            options,
            context,
            allowance,
            limits,
            frame == null ? null : frame.request(),
            hop);

    if (enforced && !limits.allows(grant.nanos())) {
      boolean staleStub = grant.limit() == Limit.EXPLICIT && grant.nanos() <= 0;
      return new RefusedCall<>(outgoing, staleStub);
    }
    ClientCall<Q, A> call = route == null ? null : route.newCall(outgoing, next);
    return new OutboundCall<>(call == null ? next.newCall(method, options) : call, outgoing, route);
  }
}
