package io.deadlinebudget.testing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Keeps deadlines of the system clock out of a chain. Thread-safe. */
final class ClockGuard implements ClientInterceptor {
  private final Driver driver;
  private volatile boolean converts;

  ClockGuard(Driver driver) {
    this.driver = driver;
  }

  void convert() {
    converts = true;
  }

  @Override
  public <Q, A> ClientCall<Q, A> interceptCall(
      MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
    if (isForeign(Context.current().getDeadline())) {
      throw refuse(method, "its Context", "context.withDeadline(chain.deadlineAfter(...), ...)");
    }
    Deadline own = options.getDeadline();
    if (own == null || !isForeign(own)) {
      return next.newCall(method, options);
    }
    if (!converts) {
      throw refuse(
          method,
          "its stub",
          "stub.withDeadline(chain.deadlineAfter(...)) or chain.convertSystemDeadlines()");
    }
    Duration left = Duration.ofNanos(own.timeRemaining(NANOSECONDS));
    return next.newCall(method, options.withDeadline(driver.time().deadlineAfter(left)));
  }

  /** A deadline does not tell its clock, but refuses to be compared with one of another. */
  private boolean isForeign(@Nullable Deadline deadline) {
    try {
      boolean unused =
          deadline != null && deadline.isBefore(driver.time().deadlineAfter(Duration.ZERO));
      return false;
    } catch (AssertionError otherClock) {
      return true;
    }
  }

  /** Fails the test too, since a handler would turn the exception into a bare UNKNOWN. */
  private RuntimeException refuse(MethodDescriptor<?, ?> method, String where, String remedy) {
    RuntimeException refusal =
        new IllegalStateException(
            "the call to %s has a deadline of another clock on %s: use %s"
                .formatted(method.getFullMethodName(), where, remedy));
    driver.fail(refusal);
    return refusal;
  }
}
