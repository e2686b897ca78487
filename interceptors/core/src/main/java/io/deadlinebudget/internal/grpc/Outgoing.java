package io.deadlinebudget.internal.grpc;

import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.runtime.Threads;
import io.grpc.CallOptions;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import java.util.concurrent.Executor;

/**
 * An outbound call whose budget has been carved. Immutable.
 *
 * @param options with the call's deadline
 * @param context the Context in which the call was made
 */
public record Outgoing<Q, A>(
    MethodDescriptor<Q, A> method, CallOptions options, Context context, ActiveHop hop) {

  /** Returns the service that makes the call. */
  public Service service() {
    return hop.owner();
  }

  /** Returns whether the call is made while serving a retry or a hedge. */
  public boolean servesRetry() {
    Request request = hop.request();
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
    Executor own = options.getExecutor();
    if (own == null || !Threads.accepts(own, inContext)) {
      service().threads().executeWithin(untilDeadline(), inContext);
    }
  }
}
