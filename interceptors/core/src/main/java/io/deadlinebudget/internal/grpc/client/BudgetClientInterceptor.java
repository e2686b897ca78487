package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.grpc.HopNames;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.grpc.channel.RetryChannel;
import io.deadlinebudget.internal.grpc.channel.RetryRoute;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.HopName;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.settings.Limits;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import org.jspecify.annotations.Nullable;

/** Gives each outbound call its budget, and refuses it if that is too little. */
public final class BudgetClientInterceptor implements ClientInterceptor {
  private final Service service;

  private final @Nullable RetryChannel retries;

  /** Whether the channel leads to others, who are told neither the priority nor our name. */
  private final boolean external;

  /** With no {@code retries}, it handles deadlines only and may serve any number of channels. */
  public BudgetClientInterceptor(
      Service service, @Nullable RetryChannel retries, boolean external) {
    this.service = service;

    this.retries = retries;
    this.external = external;
  }

  @Override
  public <Q, A> ClientCall<Q, A> interceptCall(
      MethodDescriptor<Q, A> method, CallOptions stubs, Channel next) {
    RetryRoute route = retries == null ? null : retries.route(method, next);
    MethodConfig config = route == null ? null : route.config();
    Inheritance from = Inheritance.of(Context.current(), service);
    Limits limits = from.settings().outbound().limitsOf(method);
    long explicit = Nanos.until(stubs.getDeadline());
    long configTimeout = config == null ? Nanos.NONE : Nanos.orNone(config.timeout());
    HopName name = HopNames.of(method, limits, service.events().heard() ? next.authority() : null);
    ActiveHop hop = from.outbound(name, limits, explicit, configTimeout);

    CallOptions options = stubs;
    if (hop.enforced() && hop.granted() < explicit) {
      options = options.withDeadline(hop.deadline());
    } else if (configTimeout < explicit && configTimeout <= from.remaining() && !hop.enforced()) {
      // An observed call still gets the config's timeout, as it would from the channel itself.
      options = options.withDeadline(from.deadlineAfter(configTimeout));
    }
    if (config != null && config.waitForReady()) {
      options = options.withWaitForReady();
    }

    Outgoing<Q, A> outgoing = new Outgoing<>(method, options, from.context(), hop);
    Verdict refusal = hop.refusal();
    if (refusal != null && hop.carriesOut(refusal)) {
      return new RefusedCall<>(outgoing, refusal);
    }
    ClientCall<Q, A> call = route == null ? null : route.newCall(outgoing, next);
    return new OutboundCall<>(
        call == null ? next.newCall(method, options) : call, outgoing, route, external);
  }
}
