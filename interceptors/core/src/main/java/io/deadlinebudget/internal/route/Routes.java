package io.deadlinebudget.internal.route;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.internal.grpc.admission.AdmissionGate;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.HopName;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.runtime.HandedOffContext;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.spi.InboundRequest;
import io.grpc.Context;
import io.grpc.Metadata;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives each request to a route its hop, from the policy and from what its caller sent.
 * Thread-safe.
 */
public final class Routes {
  /** The headers that mean the same to a route as to a gRPC method. */
  private static final List<Metadata.Key<String>> SHARED_HEADERS =
      Stream.of(
              "deadline-budget-priority",
              "deadline-budget-caller",
              "deadline-budget-retried",
              "grpc-previous-rpc-attempts")
          .map(name -> Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER))
          .toList();

  private final Service service;
  private final AdmissionGate gate;
  private final boolean callersNameThemselves;
  private final WaitingThreads waitingThreads = new WaitingThreads();

  public Routes(Service service, AdmissionGate gate, boolean callersNameThemselves) {
    this.service = service;
    this.gate = gate;
    this.callersNameThemselves = callersNameThemselves;
  }

  /** Begins a request, as {@code DeadlineBudgets.receive} describes. */
  public InboundRequest receive(
      String route,
      boolean streaming,
      @Nullable Duration timeout,
      Function<String, @Nullable String> headers,
      String peer) {
    // A request keeps the values that an outer filter has attached, but is no part of another one.
    Inheritance outer = Inheritance.of(HandedOffContext.fork(Context.current()), service);
    Settings settings = outer.settings();
    Limits limits = limitsOf(outer, route, streaming);

    Metadata sent = metadataOf(headers);
    PriorityHeaders.Rank rank = settings.edge() ? null : PriorityHeaders.rank(sent);
    Priority priority =
        rank != null
            ? rank.priority()
            : Objects.requireNonNullElse(limits.priority(), Priority.NORMAL);
    String caller = callersNameThemselves && !settings.edge() ? PriorityHeaders.caller(sent) : null;
    Request request =
        new Request(
            settings.downwardStop() && RetryHeaders.isRetried(sent),
            rank == null || rank.cohort() == PriorityHeaders.NO_COHORT
                ? service.drawCohort()
                : rank.cohort(),
            Objects.requireNonNullElse(caller, peer));

    ActiveHop hop =
        onArrival(outer, limits, received(timeout, limits, settings))
            .route(new HopName(route, true, streaming, null), limits, priority, request);
    return RouteRequest.begin(hop, limits.interrupt(), outer.context(), gate, waitingThreads);
  }

  /** As for a gRPC stream, only a policy that names a streaming route puts a time limit on it. */
  private static Limits limitsOf(Inheritance from, String route, boolean streaming) {
    Limits limits = from.limitsOf(Hop.Kind.ENTRY, route, Limits.NONE);
    if (!streaming) {
      return limits;
    }
    HopPolicy own =
        from.settings().policy().hops(Section.ENTRIES).getOrDefault(route, HopPolicy.defaults());
    return limits.withTimeouts(Nanos.orNone(own.cap()), Nanos.orNone(own.defaultTimeout()));
  }

  /**
   * An outside caller may only shorten what a request would get without its header. If that is no
   * deadline, each of the request's calls would still have the default timeout.
   */
  private static long received(@Nullable Duration timeout, Limits limits, Settings settings) {
    if (timeout == null) {
      return Nanos.NONE;
    }
    long granted = limits.inbound(Nanos.NONE).nanos();
    long usual = granted == Nanos.NONE ? Settings.DEFAULT_TIMEOUT.toNanos() : granted;
    long asked = Nanos.of(timeout);
    return settings.edge() && asked > usual ? Nanos.NONE : asked;
  }

  /**
   * Only this library would carry out the caller's timeout, so a route that is only observed takes
   * its length for the reports, and no deadline.
   */
  private Inheritance onArrival(Inheritance outer, Limits limits, long received) {
    Mode mode = Objects.requireNonNullElse(limits.mode(), outer.settings().mode());
    boolean holds = received != Nanos.NONE && mode == Mode.ENFORCE;
    return new Inheritance(
        outer.context(),
        service,
        outer.settings(),
        null,
        holds ? outer.deadlineAfter(received) : null,
        outer.now(),
        received);
  }

  private static Metadata metadataOf(Function<String, @Nullable String> headers) {
    Metadata metadata = new Metadata();
    for (Metadata.Key<String> key : SHARED_HEADERS) {
      String value = headers.apply(key.name());
      if (value != null) {
        metadata.put(key, value);
      }
    }
    return metadata;
  }
}
