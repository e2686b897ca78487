package io.deadlinebudget.internal.settings;

import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/** The limits of each method in one direction. All falling through is done once. Immutable. */
public final class LimitsTable {
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);

  private record Row(Limits unary, Limits streaming) {}

  private final MethodLookup<Row> rows;

  /** Resolves the policies, and refuses a minimum that could never be met. */
  public LimitsTable(MethodLookup<HopPolicy> policies, boolean inbound) {
    var caps = policies.of(HopPolicy::cap);
    var timeouts = policies.of(HopPolicy::defaultTimeout);
    var priorities = policies.of(HopPolicy::priority);
    var minimums = policies.of(HopPolicy::minimum);
    Function<String, Row> row =
        name -> {
          boolean named = name.contains("/");
          HopPolicy own = named ? policies.find(name) : HopPolicy.defaults();
          long cap = Nanos.orNone(caps.find(name));
          long timeout = Nanos.of(timeouts.find(name).orElse(DEFAULT_TIMEOUT));
          long minimum = Nanos.of(minimums.find(name).orElse(Duration.ZERO));
          check(name, minimum, cap, inbound);
          // Only a policy that names a streaming method puts a time limit on it.
          return new Row(
              new Limits(cap, timeout, minimum, named, priorities.find(name).orElse(null)),
              new Limits(
                  Nanos.orNone(own.cap()),
                  Nanos.orNone(own.defaultTimeout()),
                  minimum,
                  named,
                  priorities.find(name).orElse(null)));
        };
    Row forAll = row.apply("all methods");
    Map<String, Row> byName = new HashMap<>();
    policies.named().keySet().forEach(name -> byName.put(name, row.apply(name)));
    rows = new MethodLookup<>(byName, forAll);
  }

  /** Returns the limits of {@code method}. */
  public Limits limitsOf(MethodDescriptor<?, ?> method) {
    Row row = rows.find(method.getFullMethodName(), method.getServiceName());
    return method.getType() == MethodDescriptor.MethodType.UNARY ? row.unary : row.streaming;
  }

  private static void check(String name, long minimum, long cap, boolean inbound) {
    if (minimum > cap) {
      throw new IllegalArgumentException(
          "the minimum of %s must be at most its cap of %s, but was %s"
              .formatted(name, Duration.ofNanos(cap), Duration.ofNanos(minimum)));
    }
    // An inbound call has always waited a little by the time that its minimum is checked.
    if (inbound && minimum == cap) {
      throw new IllegalArgumentException(
          "the inbound minimum of %s must be less than its cap, but both were %s"
              .formatted(name, Duration.ofNanos(cap)));
    }
  }
}
