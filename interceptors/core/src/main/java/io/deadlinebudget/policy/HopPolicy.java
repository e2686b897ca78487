package io.deadlinebudget.policy;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The time limits and the priority of one hop. A setting that is left out falls through from a
 * method's policy to its service's, and then to the policy for all methods. Immutable.
 */
public final class HopPolicy {
  private static final HopPolicy DEFAULTS = new HopPolicy(null, null, null, null, null);

  private final @Nullable Duration cap;
  private final @Nullable Duration defaultTimeout;
  private final @Nullable Duration minimum;
  private final @Nullable Priority priority;
  private final @Nullable Boolean interrupt;

  private HopPolicy(
      @Nullable Duration cap,
      @Nullable Duration defaultTimeout,
      @Nullable Duration minimum,
      @Nullable Priority priority,
      @Nullable Boolean interrupt) {
    if (cap != null && minimum != null) {
      Checks.require(minimum.compareTo(cap) <= 0, "minimum", "at most the cap of " + cap, minimum);
    }
    this.cap = cap;
    this.defaultTimeout = defaultTimeout;
    this.minimum = minimum;
    this.priority = priority;
    this.interrupt = interrupt;
  }

  /** Returns the policy that sets nothing: no cap, no minimum, and a default timeout of 30 s. */
  public static HopPolicy defaults() {
    return DEFAULTS;
  }

  /** Sets the longest that the hop may take, whatever the caller allows. */
  public HopPolicy withCap(Duration cap) {
    return new HopPolicy(Checks.positive("cap", cap), defaultTimeout, minimum, priority, interrupt);
  }

  /** Sets the budget of a call that has no deadline at all. The cap applies to it too. */
  public HopPolicy withDefaultTimeout(Duration defaultTimeout) {
    return new HopPolicy(
        cap, Checks.positive("default timeout", defaultTimeout), minimum, priority, interrupt);
  }

  /** Sets the least time in which the call is still useful. With less, it is not started. */
  public HopPolicy withMinimum(Duration minimum) {
    return new HopPolicy(
        cap, defaultTimeout, Checks.positive("minimum", minimum), priority, interrupt);
  }

  /**
   * Sets the priority, which every call made within the hop inherits. An inbound call takes it only
   * if its caller sent none; an entry, a scope or an outbound call always does.
   */
  public HopPolicy withPriority(Priority priority) {
    return new HopPolicy(
        cap, defaultTimeout, minimum, Objects.requireNonNull(priority, "priority"), interrupt);
  }

  /**
   * Sets whether a handler that is still running is interrupted when its request runs out of time
   * or its caller leaves. It is off unless set, because an interrupt closes any NIO channel that
   * the thread is using. Only inbound calls and entries take it; for an entry, the thread is the
   * one that opened it, until it leaves.
   *
   * <p>The interrupt is cleared when the handler returns. None is sent in observe-only mode, to a
   * transport's thread, or to a handler that has answered.
   */
  public HopPolicy withInterrupt(boolean interrupt) {
    return new HopPolicy(cap, defaultTimeout, minimum, priority, interrupt);
  }

  /** Returns the cap, if this policy sets one. */
  public Optional<Duration> cap() {
    return Optional.ofNullable(cap);
  }

  /** Returns the default timeout, if this policy sets one. */
  public Optional<Duration> defaultTimeout() {
    return Optional.ofNullable(defaultTimeout);
  }

  /** Returns the minimum, if this policy sets one. */
  public Optional<Duration> minimum() {
    return Optional.ofNullable(minimum);
  }

  /** Returns the priority, if this policy sets one. */
  public Optional<Priority> priority() {
    return Optional.ofNullable(priority);
  }

  /** Returns whether handlers are interrupted, if this policy says. */
  public Optional<Boolean> interrupt() {
    return Optional.ofNullable(interrupt);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HopPolicy that
        && Objects.equals(cap, that.cap)
        && Objects.equals(defaultTimeout, that.defaultTimeout)
        && Objects.equals(minimum, that.minimum)
        && priority == that.priority
        && Objects.equals(interrupt, that.interrupt);
  }

  @Override
  public int hashCode() {
    return Objects.hash(cap, defaultTimeout, minimum, priority, interrupt);
  }

  @Override
  public String toString() {
    return "HopPolicy[cap=%s, defaultTimeout=%s, minimum=%s, priority=%s, interrupt=%s]"
        .formatted(cap, defaultTimeout, minimum, priority, interrupt);
  }
}
