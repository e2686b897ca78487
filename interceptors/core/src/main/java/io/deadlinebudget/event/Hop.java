package io.deadlinebudget.event;

import io.deadlinebudget.policy.Priority;
import java.time.Duration;
import java.util.Optional;

/**
 * One stretch of a request with a budget of its own. All events about it get the same instance, and
 * it is equal only to itself. Immutable. Only the library implements this; it may gain methods.
 */
public interface Hop {
  /** What a hop is. Later releases may add more. */
  enum Kind {
    /** A gRPC call that this service serves. */
    INBOUND,
    /** A budget opened at an entry that is not gRPC. */
    ENTRY,
    /** A gRPC call that this service makes, with all of its attempts. */
    OUTBOUND,
    /** A part of a handler: a scope, a fan-out, a query. */
    SCOPE
  }

  /** Returns what this hop is. */
  Kind kind();

  /** Returns the name of the service in which the hop takes place. */
  String service();

  /** Returns the full method name, or a scope's or entry's name. A peer may have chosen it. */
  String method();

  /**
   * Returns {@link #method} if the service's own code defines it, and {@code other} if not. Use
   * this in metrics and logs.
   */
  String label();

  /** Returns the authority of an outbound call's channel. */
  Optional<String> target();

  /** Returns the hop of this process within which this one began. */
  Optional<Hop> parent();

  /** Returns the reading of the service's clock at the start; for an inbound call, on arrival. */
  long startNanos();

  /** Returns what the caller's or the Context's deadline had left. Empty: nothing was inherited. */
  Optional<Duration> inherited();

  /** Returns the time granted, or that would have been if enforced. Empty: it has no limit. */
  Optional<Duration> budget();

  /** Returns the limit that set {@link #budget}. */
  Optional<Limit> limit();

  /** Returns the reserve that an inbound call or entry keeps, or that another hop leaves alone. */
  Duration reserve();

  /** Returns false in observe-only mode, where decisions are reported and not carried out. */
  boolean enforced();

  /** Returns the hop's own priority, or else the one that it inherited. */
  default Priority priority() {
    return Priority.NORMAL;
  }

  /** Returns whether it is a gRPC call or a route that streams its requests or its responses. */
  default boolean streaming() {
    return false;
  }
}
