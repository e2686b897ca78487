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
  private static final HopPolicy DEFAULTS = new HopPolicy(null, null, null, null);

  private final @Nullable Duration cap;
  private final @Nullable Duration defaultTimeout;
  private final @Nullable Duration minimum;
  private final @Nullable Priority priority;

  private HopPolicy(
      @Nullable Duration cap,
      @Nullable Duration defaultTimeout,
      @Nullable Duration minimum,
      @Nullable Priority priority) {
    if (cap != null && minimum != null) {
      Checks.require(minimum.compareTo(cap) <= 0, "minimum", "at most the cap of " + cap, minimum);
    }
    this.cap = cap;
    this.defaultTimeout = defaultTimeout;
    this.minimum = minimum;
    this.priority = priority;
  }

  /** Returns the policy that sets nothing: no cap, no minimum, and a default timeout of 30 s. */
  public static HopPolicy defaults() {
    return DEFAULTS;
  }

  /** Sets the longest that the hop may take, whatever the caller allows. */
  public HopPolicy withCap(Duration cap) {
    return new HopPolicy(Checks.positive("cap", cap), defaultTimeout, minimum, priority);
  }

  /** Sets the budget of a call that has no deadline at all. The cap applies to it too. */
  public HopPolicy withDefaultTimeout(Duration defaultTimeout) {
    return new HopPolicy(
        cap, Checks.positive("default timeout", defaultTimeout), minimum, priority);
  }

  /** Sets the least time in which the call is still useful. With less, it is not started. */
  public HopPolicy withMinimum(Duration minimum) {
    return new HopPolicy(cap, defaultTimeout, Checks.positive("minimum", minimum), priority);
  }

  /**
   * Sets the priority, which every call made within the hop inherits. An inbound call takes it only
   * if its caller sent none; an entry, a scope or an outbound call always does.
   */
  public HopPolicy withPriority(Priority priority) {
    return new HopPolicy(
        cap, defaultTimeout, minimum, Objects.requireNonNull(priority, "priority"));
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

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HopPolicy that
        && Objects.equals(cap, that.cap)
        && Objects.equals(defaultTimeout, that.defaultTimeout)
        && Objects.equals(minimum, that.minimum)
        && priority == that.priority;
  }

  @Override
  public int hashCode() {
    return Objects.hash(cap, defaultTimeout, minimum, priority);
  }

  @Override
  public String toString() {
    return "HopPolicy[cap=%s, defaultTimeout=%s, minimum=%s, priority=%s]"
        .formatted(cap, defaultTimeout, minimum, priority);
  }
}
