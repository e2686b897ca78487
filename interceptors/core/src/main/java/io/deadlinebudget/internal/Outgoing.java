package io.deadlinebudget.internal;

import io.deadlinebudget.event.Hop;
import io.grpc.CallOptions;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * An outbound call whose budget has been carved.
 *
 * @param options with the call's deadline
 * @param context the Context in which the call was made
 * @param request the inbound call that it is made for, if any
 */
public record Outgoing<Q, A>(
    MethodDescriptor<Q, A> method,
    CallOptions options,
    Context context,
    Allowance allowance,
    Limits limits,
    @Nullable Request request,
    @Nullable Hop hop) {

  /** Returns the service that makes the call. */
  public Service service() {
    return allowance.service();
  }

  /** Returns the least time in which the call is useful, or zero. */
  public long minimum() {
    return limits.minimum();
  }

  /** Returns whether the call is made while serving a retry or a hedge. */
  public boolean servesRetry() {
    return request != null && request.retried();
  }

  /** Returns the time until gRPC ends the call, whether or not the budget is enforced. */
  public long untilDeadline() {
    return Math.min(Nanos.until(options.getDeadline()), Nanos.until(Nanos.deadlineOf(context)));
  }

  /**
   * Runs a task in the call's Context, where its listener expects to be called. A blocking stub
   * wakes only for tasks on its own executor, and would hang if it were closed from another thread.
   */
  public void post(Runnable task) {
    Runnable inContext = context.wrap(task);
    Executor spare = service().threads().spare();
    Executor own = options.getExecutor();
    try {
      (own == null ? spare : own).execute(inContext);
    } catch (RejectedExecutionException e) {
      spare.execute(inContext);
    }
  }
}
