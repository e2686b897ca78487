package io.deadlinebudget.internal.settings;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The limits that apply to one method, and the carving of a budget from them. Pure: it is handed
 * lengths of time, with {@link Nanos#NONE} for any that is missing.
 *
 * @param minimum zero if there is none
 * @param named whether a policy names the method itself
 * @param priority null if the hop inherits its priority
 * @param mode null if the hop inherits its mode
 * @param interrupt whether a handler that outlasts its request is interrupted
 */
public record Limits(
    long cap,
    long defaultTimeout,
    long minimum,
    boolean named,
    @Nullable Priority priority,
    @Nullable Mode mode,
    boolean interrupt) {
  /** Sets nothing. */
  public static final Limits NONE = of(HopPolicy.defaults(), true, null);

  /** Returns just what {@code policy} sets. */
  public static Limits of(HopPolicy policy, boolean named, @Nullable Mode mode) {
    return new Limits(
        Nanos.orNone(policy.cap()),
        Nanos.orNone(policy.defaultTimeout()),
        Nanos.of(policy.minimum().orElse(Duration.ZERO)),
        named,
        policy.priority().orElse(null),
        mode,
        policy.interrupt().orElse(false));
  }

  /** Returns these limits with another cap and default timeout. */
  public Limits withTimeouts(long cap, long defaultTimeout) {
    return new Limits(cap, defaultTimeout, minimum, named, priority, mode, interrupt);
  }

  /** A budget, and the limit that set it. It may be overdue, or {@link Nanos#NONE}. */
  public record Grant(long nanos, Limit limit) {
    /** Returns the tighter of this and another limit. A tie keeps this one. */
    public Grant atMost(long other, Limit otherLimit) {
      return other < nanos ? new Grant(other, otherLimit) : this;
    }
  }

  /** Carves an inbound call's budget from what its caller allows. */
  public Grant inbound(long received) {
    return bounded(received, Limit.INHERITED);
  }

  /** Carves an outbound call's budget. The reserve is already taken from {@code spendable}. */
  public Grant outbound(Grant spendable, long explicit, long configTimeout) {
    long asked = Math.min(spendable.nanos, Math.min(explicit, configTimeout));
    return bounded(
        asked,
        asked == spendable.nanos
            ? spendable.limit
            : asked == explicit ? Limit.EXPLICIT : Limit.CAP);
  }

  /** Applies the default timeout and the cap. With only one {@code new}, the JIT can elide it. */
  private Grant bounded(long asked, Limit limit) {
    long given = asked == Nanos.NONE ? defaultTimeout : asked;
    Limit blamed = cap < given ? Limit.CAP : asked == Nanos.NONE ? Limit.DEFAULT : limit;
    return new Grant(Math.min(given, cap), blamed);
  }
}
