package io.deadlinebudget.internal.runtime;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.grpc.Context;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Lengths of time as {@code long} nanoseconds, which cost no allocation and never overflow. */
public final class Nanos {
  /** No limit. It is longer than every real length, so it loses every minimum. */
  public static final long NONE = Long.MAX_VALUE;

  /** The furthest that gRPC lets a deadline be. */
  private static final long CENTURY = Duration.ofDays(36_500).toNanos();

  private Nanos() {}

  /** Converts a length, which counts as a century at most. */
  public static long of(Duration time) {
    return Math.max(-CENTURY, Math.min(CENTURY, NANOSECONDS.convert(time)));
  }

  /** Converts a length that may be missing. */
  public static long orNone(Optional<Duration> time) {
    return time.isPresent() ? of(time.get()) : NONE;
  }

  /** Converts back, with an overdue length as zero. */
  public static Optional<Duration> toOptional(long nanos) {
    return nanos == NONE ? Optional.empty() : Optional.of(Duration.ofNanos(Math.max(0, nanos)));
  }

  /** Returns the time left, which is negative once the deadline has passed. */
  public static long until(@Nullable Deadline deadline) {
    return deadline == null ? NONE : deadline.timeRemaining(NANOSECONDS);
  }

  /** Reads a Context's deadline, or the one that it shares as a {@link HandedOffContext}. */
  public static @Nullable Deadline deadlineOf(Context context) {
    Deadline own = context.getDeadline();
    return own != null ? own : HandedOffContext.deadlineOf(context);
  }
}
