package io.deadlinebudget.internal.settings;

import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All of a service's settings at one moment. A hop keeps the snapshot that it began with.
 *
 * @param modes the modes of the services and methods that have their own
 * @param edge whether verdicts are kept from callers
 */
public record Settings(
    Reserve reserve,
    Mode mode,
    MethodLookup<Optional<Mode>> modes,
    boolean edge,
    boolean upwardStop,
    boolean downwardStop,
    LimitsTable inbound,
    LimitsTable outbound,
    MethodLookup<Optional<AdmissionRule>> admission) {

  /** The reserve of a service that sets none. */
  public static final Reserve DEFAULT_RESERVE = Reserve.fraction(0.10);

  /** Returns the reserve that is kept from {@code budget}. */
  public long reserveOf(long budget) {
    return budget == Nanos.NONE ? 0 : reserve.of(Duration.ofNanos(budget)).toNanos();
  }

  /** Returns the mode that is set for a method or its service, if there is one. */
  public @Nullable Mode modeOf(MethodDescriptor<?, ?> method) {
    return modes.find(method.getFullMethodName(), method.getServiceName()).orElse(null);
  }

  /** Returns the admission of a method that the service serves, if it has any. */
  public @Nullable AdmissionRule admissionOf(MethodDescriptor<?, ?> method) {
    return admission.find(method.getFullMethodName(), method.getServiceName()).orElse(null);
  }

  /** Returns a copy with other modes. */
  public Settings withModes(Mode mode, Map<String, Optional<Mode>> modes) {
    return new Settings(
        reserve,
        mode,
        new MethodLookup<>(modes, Optional.empty()),
        edge,
        upwardStop,
        downwardStop,
        inbound,
        outbound,
        admission);
  }
}
