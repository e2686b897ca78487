package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.grpc.HopNames;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.grpc.attempts.ConnectionWatch;
import io.deadlinebudget.internal.grpc.attempts.RetryPlan;
import io.deadlinebudget.internal.grpc.attempts.RetryingCall;
import io.deadlinebudget.internal.grpc.attempts.StreamWatch;
import io.deadlinebudget.internal.grpc.channel.RetryChannel;
import io.deadlinebudget.internal.grpc.channel.RetryRoute;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.HopName;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import java.util.Objects;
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
    // Read before the route, which may then be newer than this says, but never older.
    boolean awaitsConfig = retries != null && retries.lifecycle().awaitsConfig();
    RetryRoute route = retries == null ? null : retries.route(method, next);
    Outgoing<Q, A> outgoing = carve(method, stubs, next, route, null);
    Verdict refusal = outgoing.hop().refusal();
    if (refusal != null && outgoing.hop().carriesOut(refusal)) {
      return new RefusedCall<>(outgoing, refusal);
    }
    if (route != null && (awaitsConfig || route.managesAttempts())) {
      RetryingCall<Q, A> call =
          new RetryingCall<>(
              outgoing,
              route.plan(),
              next,
              awaitsConfig ? () -> carveAgain(outgoing, stubs, next, route) : null);
      return new OutboundCall<>(call, call, outgoing, route, external);
    }
    if (route == null) {
      ConnectionWatch watch = new ConnectionWatch();
      ClientCall<Q, A> call = next.newCall(method, watch.addTo(outgoing.options()));
      return new OutboundCall<>(call, watch, outgoing, null, external);
    }
    StreamWatch watch = new StreamWatch(outgoing, route.plan().channel());
    ClientCall<Q, A> call = next.newCall(method, watch.addTo(outgoing.options()));
    return new OutboundCall<>(call, watch, outgoing, route, external);
  }

  /** As on a stock channel, the timeout of the resolver's config counts from its answer. */
  private <Q, A> RetryPlan.Carved<Q, A> carveAgain(
      Outgoing<Q, A> first, CallOptions stubs, Channel next, RetryRoute guessed) {
    RetryRoute route = Objects.requireNonNull(retries).route(first.method(), next);
    boolean same =
        route.timeout() == guessed.timeout() && route.waitsForReady() == guessed.waitsForReady();
    return new RetryPlan.Carved<>(
        same ? first : carve(first.method(), stubs, next, route, first), route.plan());
  }

  /**
   * Carves the budget of a new call, or else of one that was carved {@code earlier} and has waited.
   */
  private <Q, A> Outgoing<Q, A> carve(
      MethodDescriptor<Q, A> method,
      CallOptions stubs,
      Channel next,
      @Nullable RetryRoute route,
      @Nullable Outgoing<Q, A> earlier) {
    Inheritance from =
        earlier == null
            ? Inheritance.of(Context.current(), service)
            : Inheritance.before(earlier.hop(), earlier.context());
    long waited = earlier == null ? 0 : earlier.hop().spent();
    service.audit().used(Section.OUTBOUND, method.getFullMethodName(), from.now());
    Limits limits = from.settings().outbound().limitsOf(method);
    long explicit = plus(Nanos.until(stubs.getDeadline()), waited);
    long configTimeout = route == null ? Nanos.NONE : plus(route.timeout(), waited);
    HopName name = HopNames.of(method, limits, service.events().heard() ? next.authority() : null);
    ActiveHop hop = from.outbound(name, limits, explicit, configTimeout);

    CallOptions options = retries == null ? stubs : retries.steered(stubs);
    if (hop.enforced() && hop.granted() < explicit) {
      options = options.withDeadline(hop.deadline());
    } else if (configTimeout < explicit && configTimeout <= from.remaining() && !hop.enforced()) {
      // An observed call still gets the config's timeout, as it would from the channel itself.
      options = options.withDeadline(from.deadlineAfter(configTimeout));
    } else if (from.remaining() < explicit && from.context().getDeadline() == null) {
      // The channel cannot see the deadline of a Context that was handed off.
      options = options.withDeadline(from.deadline());
    }
    if (route != null && route.waitsForReady()) {
      options = options.withWaitForReady();
    }
    return new Outgoing<>(method, options, from.context(), hop);
  }

  private static long plus(long limit, long more) {
    return limit == Nanos.NONE ? Nanos.NONE : limit + more;
  }
}
