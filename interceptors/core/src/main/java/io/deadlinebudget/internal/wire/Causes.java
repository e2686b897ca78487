package io.deadlinebudget.internal.wire;

import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.StatusRuntimeException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the status and the trailers of the application's exceptions. Their causes may form a cycle,
 * on which {@link Status#fromThrowable} and {@link Status#trailersFromThrowable} never return.
 */
public final class Causes {
  private static final int MOST_CAUSES = 100;

  private Causes() {}

  /** Returns an exception and its causes. */
  public static Stream<Throwable> of(@Nullable Throwable thrown) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause).limit(MOST_CAUSES);
  }

  /** Returns the status of the first cause that has one, or else UNKNOWN. */
  public static Status statusOf(Throwable thrown) {
    return firstWithStatus(thrown)
        .map(Status::fromThrowable)
        .orElseGet(() -> Status.UNKNOWN.withCause(thrown));
  }

  /** Returns the trailers that came with that status, if any. */
  public static @Nullable Metadata trailersOf(Throwable thrown) {
    return firstWithStatus(thrown).map(Status::trailersFromThrowable).orElse(null);
  }

  private static Optional<Throwable> firstWithStatus(Throwable thrown) {
    return of(thrown)
        .filter(
            cause -> cause instanceof StatusException || cause instanceof StatusRuntimeException)
        .findFirst();
  }
}
