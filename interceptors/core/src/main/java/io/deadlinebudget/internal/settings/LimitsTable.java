package io.deadlinebudget.internal.settings;

import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The limits of each gRPC method in one direction. All falling through is done once. Immutable. */
public final class LimitsTable {
  private record Row(Limits unary, Limits streaming) {}

  private final MethodLookup<Row> rows;
  private final boolean anyInterrupts;

  LimitsTable(BudgetPolicy policy, Section section) {
    Map<String, HopPolicy> written = policy.hops(section);
    Row forAll = row(policy, section, BudgetPolicy.ALL, null);
    Map<String, Row> byName = new HashMap<>();
    Stream.concat(written.keySet().stream(), policy.modes().keySet().stream())
        .filter(name -> !name.equals(BudgetPolicy.ALL))
        .forEach(
            name ->
                byName.put(
                    name,
                    row(policy, section, name, name.contains("/") ? written.get(name) : null)));
    rows = new MethodLookup<>(byName, forAll);
    anyInterrupts = written.values().stream().anyMatch(hop -> hop.interrupt().orElse(false));
  }

  /** Returns whether the handlers of a method are interrupted. Quick if no method's are. */
  public boolean interrupts(String method) {
    return anyInterrupts && rows.find(method).unary.interrupt();
  }

  /** Returns the limits of {@code method}. */
  public Limits limitsOf(MethodDescriptor<?, ?> method) {
    Row row = rows.find(method.getFullMethodName(), method.getServiceName());
    return method.getType() == MethodDescriptor.MethodType.UNARY ? row.unary : row.streaming;
  }

  /** Only a policy that names a streaming method, its {@code own}, puts a time limit on it. */
  private static Row row(
      BudgetPolicy policy, Section section, String name, @Nullable HopPolicy own) {
    Limits set =
        Limits.of(
            policy.resolve(section, name), own != null, policy.mode(section, name).orElse(null));
    if (section == Section.INBOUND && set.minimum() == set.cap()) {
      // An inbound call has always waited a little by the time that its minimum is checked.
      throw new IllegalArgumentException(
          "the inbound minimum of %s must be less than its cap, but both were %s"
              .formatted(name, Duration.ofNanos(set.cap())));
    }
    boolean hasTimeout = policy.source(section, name, "defaultTimeout").isPresent();
    Limits stream = own == null ? Limits.NONE : Limits.of(own, true, null);
    return new Row(
        hasTimeout ? set : set.withTimeouts(set.cap(), Settings.DEFAULT_TIMEOUT.toNanos()),
        set.withTimeouts(stream.cap(), stream.defaultTimeout()));
  }
}
