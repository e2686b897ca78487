package io.deadlinebudget.internal.grpc.admission;

import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.internal.admission.AdaptiveLimit;
import io.deadlinebudget.internal.admission.ConcurrencyLimit;
import io.deadlinebudget.internal.admission.Forecast;
import io.deadlinebudget.internal.admission.Method;
import io.deadlinebudget.internal.admission.Permits;
import io.deadlinebudget.internal.admission.ServiceTimes;
import io.deadlinebudget.internal.admission.Window;
import io.deadlinebudget.internal.grpc.server.Gate;
import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.policy.Admission;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleSupplier;

/** Puts a service's unary calls through admission. Thread-safe. */
public final class AdmissionGate implements Gate {
  /** A fallback registry lets callers choose method names, so only this many are remembered. */
  private static final int MOST_METHODS = 2000;

  private final Admission admission;
  private final SharedPermits permits;
  private final Observer observer;
  private final Map<String, Method> methods = new ConcurrentHashMap<>();
  private final Window.Baseline ofOtherMethods = new Window.Baseline();

  @SuppressWarnings("unused") // Kept alive for listeners, which may hold them weakly.
  private final List<Gauge> gauges;

  /** Returns the gate of a service. */
  public static Gate of(Service service) {
    return service
        .settings()
        .admission()
        .forAll()
        .<Gate>map(rule -> new AdmissionGate(service, rule.admission()))
        .orElse(Gate.OPEN);
  }

  private AdmissionGate(Service service, Admission admission) {
    int min = admission.minConcurrency();
    int max = admission.maxConcurrency();
    ConcurrencyLimit limit = min == max ? () -> min : new AdaptiveLimit(min, max);
    Forecast forecast =
        min == max ? new Forecast.OfFixedLimit(min) : new Forecast.OfAdaptiveLimit();
    this.admission = admission;
    this.permits = new SharedPermits(service, new Permits(limit, admission.queueBound()));
    this.observer = new Observer(forecast, admission.shedCode());
    this.gauges =
        List.of(
            gauge(service, Gauge.Kind.ADMISSION_LIMIT, permits::limit),
            gauge(service, Gauge.Kind.ADMISSION_QUEUE, permits::waiting),
            gauge(
                service, Gauge.Kind.ADMISSION_RUNNING, () -> permits.held() + observer.running()));
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> startCall(
      InboundCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    MethodDescriptor<Q, A> descriptor = call.getMethodDescriptor();
    if (descriptor.getType() != MethodDescriptor.MethodType.UNARY
        || InboundCall.isInfrastructure(descriptor)) {
      return next.startCall(call, headers);
    }
    String name = descriptor.getFullMethodName();
    Method method = methods.get(name);
    if (method == null && methods.size() < MOST_METHODS) {
      method = methods.computeIfAbsent(name, unused -> new Method());
    }
    if (method == null) {
      name = "other";
      method = new Method(new ServiceTimes(), ofOtherMethods);
    }
    return call.hop().enforced()
        ? new AdmittedCall<>(call, method, permits, admission.shedCode()).start(headers, next)
        : observer.start(call, name, headers, next);
  }

  private static Gauge gauge(Service service, Gauge.Kind kind, DoubleSupplier level) {
    return service.events().gauge(kind, service.name(), null, level);
  }
}
