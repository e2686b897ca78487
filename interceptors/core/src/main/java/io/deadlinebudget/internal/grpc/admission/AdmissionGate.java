package io.deadlinebudget.internal.grpc.admission;

import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.internal.admission.MethodLoad;
import io.deadlinebudget.internal.admission.SharedLimit;
import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.grpc.server.Gate;
import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.SerialQueue;
import io.deadlinebudget.internal.settings.AdmissionRule;
import io.deadlinebudget.policy.Admission;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts a service's calls through admission. It follows the settings of each call, so a limit can be
 * added, changed or removed while the service runs. Thread-safe.
 */
public final class AdmissionGate implements Gate {
  /** A fallback registry lets callers choose method names, so only this many are remembered. */
  private static final int MOST_METHODS = 2000;

  private final Service service;
  private final Dispatcher dispatcher;
  private final Callers callers;
  private final Map<String, NamedLimit> limits = new ConcurrentHashMap<>();
  private final Map<String, MethodLoad> methods = new ConcurrentHashMap<>();
  private final MethodLoad otherMethods = new MethodLoad();

  /** Two changes that overlapped could leave a limit with the bounds of the older one. */
  private final SerialQueue changes = new SerialQueue();

  private AdmissionGate(Service service, Callers callers) {
    this.service = service;
    this.callers = callers;
    this.dispatcher = new Dispatcher(service);
  }

  /** Returns the gate of a service, which may have its own way of {@code naming} callers. */
  public static AdmissionGate of(
      Service service, @Nullable BiFunction<ServerCall<?, ?>, Metadata, Optional<String>> naming) {
    AdmissionGate gate = new AdmissionGate(service, new Callers(naming));
    gate.settingsChanged();
    return gate;
  }

  /** Applies the service's present settings to the calls that wait, and shows their gauges. */
  public void settingsChanged() {
    changes.execute(this::followSettings);
  }

  private void followSettings() {
    MethodLookup<Optional<AdmissionRule>> rules = service.settings().admission();
    Stream.concat(Stream.of(rules.forAll()), rules.named().values().stream())
        .flatMap(Optional::stream)
        .filter(rule -> !rule.admission().isNone())
        .forEach(this::limitOf);
    limits.forEach(
        (name, limit) -> {
          Optional<AdmissionRule> rule =
              name.equals("*")
                  ? rules.forAll()
                  : rules.named().getOrDefault(name, Optional.empty());
          limit.follow(rule.map(AdmissionRule::admission).orElse(Admission.none()));
        });
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> startCall(
      InboundCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    MethodDescriptor<Q, A> method = call.getMethodDescriptor();
    AdmissionRule rule = call.hop().settings().admissionOf(method);
    if (rule == null || !covers(rule.admission(), method)) {
      return next.startCall(call, headers);
    }
    SharedLimit shared = sharedUnder(rule);
    MethodLoad load = loadOf(method.getFullMethodName());
    return new AdmittedCall<>(call, dispatcher, load, shared).start(headers, next, callers);
  }

  /** What the requests of one route share with other requests and calls. */
  record Lane(Dispatcher dispatcher, MethodLoad load, SharedLimit shared) {}

  /** Returns the lane of a route. */
  Lane laneOf(String route, AdmissionRule rule) {
    return new Lane(dispatcher, loadOf(route), sharedUnder(rule));
  }

  private SharedLimit sharedUnder(AdmissionRule rule) {
    NamedLimit limit = limitOf(rule);
    if (!limit.admission.equals(rule.admission())) {
      settingsChanged();
    }
    return limit.shared;
  }

  private static boolean covers(Admission admission, MethodDescriptor<?, ?> method) {
    return !admission.isNone()
        && (method.getType() == MethodDescriptor.MethodType.UNARY || admission.admitsStreams())
        && !InboundCall.isInfrastructure(method);
  }

  private MethodLoad loadOf(String name) {
    MethodLoad load = methods.get(name);
    if (load != null || methods.size() >= MOST_METHODS) {
      return load != null ? load : otherMethods;
    }
    return methods.computeIfAbsent(name, unused -> new MethodLoad());
  }

  private NamedLimit limitOf(AdmissionRule rule) {
    NamedLimit known = limits.get(rule.name());
    if (known != null) {
      return known;
    }
    NamedLimit created = new NamedLimit(rule.admission());
    known = limits.putIfAbsent(rule.name(), created);
    if (known != null) {
      return known;
    }
    created.showGauges(rule.name().equals("*") ? null : rule.name());
    return created;
  }

  /** The limit that is set for one name, which all the methods under that name share. */
  private final class NamedLimit {
    final SharedLimit shared;
    volatile Admission admission;

    @SuppressWarnings("unused") // Kept alive for listeners, which may hold them weakly.
    private volatile List<Gauge> gauges = List.of();

    NamedLimit(Admission admission) {
      this.shared = new SharedLimit(Bounds.of(admission));
      this.admission = admission;
    }

    void follow(Admission next) {
      if (!admission.equals(next)) {
        dispatcher.setBounds(shared, next.isNone() ? Bounds.OPEN : Bounds.of(next));
        admission = next;
      }
    }

    void showGauges(@Nullable String target) {
      Events events = service.events();
      gauges =
          List.of(
              events.gauge(Gauge.Kind.ADMISSION_LIMIT, service.name(), target, this::level),
              events.gauge(Gauge.Kind.ADMISSION_QUEUE, service.name(), target, shared::waiting),
              events.gauge(Gauge.Kind.ADMISSION_RUNNING, service.name(), target, shared::running));
    }

    private double level() {
      return dispatcher.limiter.limitOf(
          shared, Math.max(admission.maxConcurrency(), shared.running()));
    }
  }
}
