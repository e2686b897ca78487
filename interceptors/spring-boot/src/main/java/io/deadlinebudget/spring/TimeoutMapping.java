package io.deadlinebudget.spring;

import io.deadlinebudget.event.Verdict;
import io.grpc.Status;
import io.grpc.StatusException;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.Ordered;
import org.springframework.grpc.server.exception.GrpcExceptionHandler;

/**
 * Keeps a timeout's verdict when the application's exception handlers map it to a status with no
 * cause. The budget finds the verdict through the cause, and then tells the caller not to retry. A
 * status's cause is never sent. Thread-safe.
 */
final class TimeoutMapping implements GrpcExceptionHandler, Ordered {
  /** Causes may form a cycle. */
  private static final int MOST_CAUSES = 100;

  private final ObjectProvider<GrpcExceptionHandler> handlers;

  TimeoutMapping(ObjectProvider<GrpcExceptionHandler> handlers) {
    this.handlers = handlers;
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public @Nullable StatusException handleException(Throwable thrown) {
    if (!hasVerdict(thrown)) {
      return null;
    }
    StatusException mapped =
        handlers
            .orderedStream()
            .filter(handler -> !(handler instanceof TimeoutMapping))
            .map(handler -> handler.handleException(thrown))
            .filter(Objects::nonNull)
            .findFirst()
            .orElseGet(() -> Status.fromThrowable(thrown).asException());
    return hasVerdict(mapped)
        ? mapped
        : mapped.getStatus().withCause(thrown).asException(mapped.getTrailers());
  }

  private static boolean hasVerdict(Throwable thrown) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
        .limit(MOST_CAUSES)
        .anyMatch(cause -> Verdict.from(cause).isPresent());
  }
}
