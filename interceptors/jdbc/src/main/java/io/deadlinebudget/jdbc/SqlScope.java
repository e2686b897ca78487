package io.deadlinebudget.jdbc;

import io.deadlinebudget.Budget;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.SQLTimeoutException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Budget.Scope} of a pool wait, a statement or a fetch, with JDBC's exceptions. One that
 * the budget refuses is over from the start, since some work must go on even then. It never stays
 * in the current Context. Thread-safe.
 */
final class SqlScope {
  private final @Nullable SqlScope outer;
  private final Budget.@Nullable Scope scope;
  private final @Nullable StatusRuntimeException refusal;
  private final Context context;

  private SqlScope(@Nullable SqlScope outer, String name, HopPolicy policy) {
    Budget.Scope opened = null;
    StatusRuntimeException refused = null;
    try {
      opened = Budget.current().open(name, policy);
    } catch (StatusRuntimeException e) {
      refused = e;
    }
    this.outer = outer;
    this.scope = opened;
    this.refusal = refused;
    this.context = opened == null ? Context.ROOT : opened.leave();
  }

  /** Opens a scope in the current Context. Returns null if nothing could ever end it. */
  static @Nullable SqlScope open(String name, HopPolicy policy) {
    // On a thread that the budget was handed to, only the budget knows of the deadline.
    boolean timed = Budget.current().remaining().isPresent() || policy.defaultTimeout().isPresent();
    if (!timed && Context.current().equals(Context.ROOT)) {
      return null;
    }
    // A stream has no deadline, and so gets no cap, but its caller can still leave.
    return new SqlScope(null, name, timed ? policy : HopPolicy.defaults());
  }

  /** Opens a scope inside this one, which stands for both from then on. */
  SqlScope nest(String name) {
    if (scope == null) {
      return this;
    }
    Context previous = context.attach();
    try {
      return new SqlScope(this, name, HopPolicy.defaults());
    } finally {
      context.detach(previous);
    }
  }

  /** Returns false if the scope is only observed, and so must not stop any work. */
  boolean isEnforced() {
    return (scope == null || scope.isEnforced()) && (outer == null || outer.isEnforced());
  }

  /** Returns whether the work should stop. */
  boolean isOver() {
    return isEnforced() && (scope == null || scope.isOver());
  }

  /**
   * Runs {@code listener} when an enforced scope ends or is closed. That may be on a timer or
   * transport thread, so it must not block.
   */
  void onEnd(Runnable listener) {
    if (isEnforced()) {
      context.addListener(unused -> listener.run(), Runnable::run);
    }
  }

  /**
   * Returns what to throw for work that stopped because the scope {@link #isOver}. The SQL states
   * are those of SQL/CLI for "timeout expired" and "operation canceled".
   */
  SQLException failure(@Nullable SQLException driversError) {
    StatusRuntimeException cause =
        scope == null ? Objects.requireNonNull(refusal) : scope.failure();
    SQLException failure =
        cause.getStatus().getCode() == Status.Code.DEADLINE_EXCEEDED
            ? new SQLTimeoutException(cause.getMessage(), "HYT00", cause)
            : new SQLNonTransientException(cause.getMessage(), "HY008", cause);
    if (driversError != null) {
      failure.setNextException(driversError);
    }
    return failure;
  }

  /** Returns whether {@code thrown} came from {@link #failure}, and not from a driver. */
  static boolean isFailure(SQLException thrown) {
    return thrown.getCause() instanceof StatusRuntimeException;
  }

  /** Reports the end of the work, with its failure if it had one. Only the first call counts. */
  void close(@Nullable Throwable failure) {
    if (scope != null) {
      scope.close(failure);
    }
    if (outer != null) {
      outer.close(failure);
    }
  }
}
