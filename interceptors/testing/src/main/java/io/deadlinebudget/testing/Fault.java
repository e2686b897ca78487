package io.deadlinebudget.testing;

import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What happens to a call just before its handler would run, within its budget. By default it
 * happens to every call. Immutable.
 *
 * @see Node#inject(Fault)
 */
public final class Fault {
  private static final long ALWAYS = Long.MAX_VALUE;

  /** Null for a hang. */
  final @Nullable Duration delay;

  final @Nullable Status status;
  final long calls;

  private Fault(@Nullable Duration delay, @Nullable Status status, long calls) {
    this.delay = delay;
    this.status = status;
    this.calls = calls;
  }

  /** Holds the call for a virtual time. If it is cancelled meanwhile, its handler never runs. */
  public static Fault delay(Duration delay) {
    return new Fault(notNegative("delay", delay), null, ALWAYS);
  }

  /** Holds the call until it is cancelled. */
  public static Fault hang() {
    return new Fault(null, null, ALWAYS);
  }

  /** Closes the call at once with a status other than OK. */
  public static Fault fail(Status status) {
    return failAfter(Duration.ZERO, status);
  }

  /** Holds the call for a virtual time, and then closes it with a status other than OK. */
  public static Fault failAfter(Duration delay, Status status) {
    if (Objects.requireNonNull(status, "status").isOk()) {
      throw new IllegalArgumentException("status must be a failure, but was OK");
    }
    return new Fault(notNegative("delay", delay), status, ALWAYS);
  }

  /** Limits the fault to the next so many calls. Each attempt counts as one. */
  public Fault times(int calls) {
    if (calls < 1) {
      throw new IllegalArgumentException("calls must be at least 1, but was " + calls);
    }
    return new Fault(delay, status, calls);
  }

  static Duration notNegative(String name, Duration time) {
    if (Objects.requireNonNull(time, name).isNegative()) {
      throw new IllegalArgumentException(name + " must be zero or more, but was " + time);
    }
    return time;
  }
}
