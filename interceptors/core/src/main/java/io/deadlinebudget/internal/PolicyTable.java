package io.deadlinebudget.internal;

import io.deadlinebudget.policy.HopPolicy;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Finds a method's limits in one direction. All falling through is done once, up front. */
public final class PolicyTable {
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);

  private record Row(Limits unary, Limits streaming) {}

  private final Row all;
  private final Map<String, Row> byName = new HashMap<>();

  /** Takes the policy for all methods, and those for services and methods by their names. */
  public PolicyTable(HopPolicy forAll, Map<String, HopPolicy> named) {
    all = row("all methods", HopPolicy.defaults(), HopPolicy.defaults(), forAll);
    named.forEach(
        (name, policy) -> {
          String service = MethodDescriptor.extractFullServiceName(name);
          byName.put(
              name,
              service == null
                  ? row(name, HopPolicy.defaults(), policy, forAll)
                  : row(name, policy, named.getOrDefault(service, HopPolicy.defaults()), forAll));
        });
  }

  /** Refuses an inbound minimum that equals its cap: queueing always leaves a little less. */
  public PolicyTable checkedForInbound() {
    check("all methods", all);
    byName.forEach(PolicyTable::check);
    return this;
  }

  private static void check(String name, Row row) {
    if (row.unary.minimum() == row.unary.cap()) {
      throw new IllegalArgumentException(
          "the inbound minimum of %s must be less than its cap, but both were %s"
              .formatted(name, Duration.ofNanos(row.unary.cap())));
    }
  }

  /** Returns the limits of {@code method}. */
  public Limits limitsOf(MethodDescriptor<?, ?> method) {
    Row row = byName.get(method.getFullMethodName());
    if (row == null) {
      row = byName.getOrDefault(method.getServiceName(), all);
    }
    return method.getType() == MethodDescriptor.MethodType.UNARY ? row.unary : row.streaming;
  }

  private static Row row(String name, HopPolicy method, HopPolicy service, HopPolicy all) {
    Function<Function<HopPolicy, Optional<Duration>>, Optional<Duration>> first =
        setting ->
            setting.apply(method).or(() -> setting.apply(service)).or(() -> setting.apply(all));
    long cap = Nanos.orNone(first.apply(HopPolicy::cap));
    long timeout = Nanos.of(first.apply(HopPolicy::defaultTimeout).orElse(DEFAULT_TIMEOUT));
    long minimum = Nanos.of(first.apply(HopPolicy::minimum).orElse(Duration.ZERO));
    if (minimum > cap) {
      throw new IllegalArgumentException(
          "the minimum of %s must be at most its cap of %s, but was %s"
              .formatted(name, Duration.ofNanos(cap), Duration.ofNanos(minimum)));
    }
    boolean named = name.indexOf('/') >= 0;
    // Only a policy that names a streaming method puts a time limit on it.
    return new Row(
        new Limits(cap, timeout, minimum, named),
        new Limits(
            Nanos.orNone(method.cap()), Nanos.orNone(method.defaultTimeout()), minimum, named));
  }
}
