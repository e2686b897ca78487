package io.deadlinebudget.internal;

import io.deadlinebudget.event.Limit;

/**
 * The limits that apply to one method, and the carving of a budget from them. Pure: it is handed
 * lengths of time, with {@link Nanos#NONE} for any that is missing.
 *
 * @param minimum zero if there is none
 * @param named whether a policy names the method itself
 */
public record Limits(long cap, long defaultTimeout, long minimum, boolean named) {
  /** A budget, and the limit that set it. It may be overdue, or {@link Nanos#NONE}. */
  public record Grant(long nanos, Limit limit) {
    /** Returns the tighter of this and another limit. A tie keeps this one. */
    public Grant atMost(long other, Limit otherLimit) {
      return other < nanos ? new Grant(other, otherLimit) : this;
    }
  }

  /** Carves an inbound call's budget from what its caller allows. */
  public Grant inbound(long received) {
    return outbound(new Grant(received, Limit.INHERITED), Nanos.NONE, Nanos.NONE);
  }

  /** Carves an outbound call's budget. The reserve is already taken from {@code spendable}. */
  public Grant outbound(Grant spendable, long explicit, long configTimeout) {
    Grant asked = spendable.atMost(explicit, Limit.EXPLICIT).atMost(configTimeout, Limit.CAP);
    Grant given = asked.nanos == Nanos.NONE ? new Grant(defaultTimeout, Limit.DEFAULT) : asked;
    return given.atMost(cap, Limit.CAP);
  }

  /** Returns whether work with this much left is worth starting. */
  public boolean allows(long remaining) {
    return remaining > 0 && remaining >= minimum;
  }
}
