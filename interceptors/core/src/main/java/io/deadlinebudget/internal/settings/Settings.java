package io.deadlinebudget.internal.settings;

import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All of a service's settings at one moment, with defaults filled in and ready for quick lookup. A
 * hop keeps the snapshot that it began with. Immutable.
 *
 * @param edge whether verdicts are kept from callers, and their priorities ignored
 * @param limitsInbound whether there is any inbound policy or admission
 */
public record Settings(
    BudgetPolicy policy,
    Reserve reserve,
    Mode mode,
    boolean edge,
    boolean upwardStop,
    boolean downwardStop,
    RetryBudget retryBudget,
    LimitsTable inbound,
    LimitsTable outbound,
    ScopeTable entries,
    ScopeTable scopes,
    MethodLookup<Optional<AdmissionRule>> admission,
    boolean limitsInbound) {

  /** The budget of a unary call or an entry that has no deadline at all. */
  public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);

  /** The keys of what a policy can set for one hop. */
  static final List<String> HOP_KEYS =
      List.of("cap", "minimum", "defaultTimeout", "priority", "interrupt", "mode");

  /** Returns the settings that a policy stands for. */
  public static Settings of(BudgetPolicy policy) {
    Map<String, Optional<AdmissionRule>> admission = new HashMap<>();
    policy
        .admission()
        .forEach((name, set) -> admission.put(name, Optional.of(new AdmissionRule(name, set))));
    return new Settings(
        policy,
        policy.reserve().orElse(Reserve.fraction(0.10)),
        policy.mode().orElse(Mode.ENFORCE),
        policy.edge().orElse(false),
        policy.upwardRetryStop().orElse(true),
        policy.downwardRetryStop().orElse(true),
        policy.retryBudget().orElse(RetryBudget.defaults()),
        new LimitsTable(policy, Section.INBOUND),
        new LimitsTable(policy, Section.OUTBOUND),
        new ScopeTable(policy, Section.ENTRIES),
        new ScopeTable(policy, Section.SCOPES),
        new MethodLookup<>(admission, admission.getOrDefault(BudgetPolicy.ALL, Optional.empty())),
        !admission.isEmpty() || !policy.hops(Section.INBOUND).isEmpty());
  }

  /** Returns the reserve that is kept from {@code budget}. */
  public long reserveOf(long budget) {
    return budget == Nanos.NONE ? 0 : reserve.of(Duration.ofNanos(budget)).toNanos();
  }

  /** Returns the admission of a method that the service serves, if it has any. */
  public @Nullable AdmissionRule admissionOf(MethodDescriptor<?, ?> method) {
    return admission.find(method.getFullMethodName(), method.getServiceName()).orElse(null);
  }
}
