package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.internal.hop.Service;
import io.grpc.Context;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import java.util.concurrent.CompletableFuture;

/**
 * Cancels a call's Context as soon as its caller leaves. gRPC does that through the server's
 * executor, so never while blocked handlers hold every thread, which is when an interrupt is needed
 * most. Any thread may call it. {@code filterContext} is experimental.
 */
final class Departure extends ServerStreamTracer {
  private record Watched(Context.CancellableContext context, CompletableFuture<Status> closed) {}

  private static final Context.Key<Watched> KEY = Context.key("deadline-budget-departure");

  private final ServerStreamTracer arrival;
  private final CompletableFuture<Status> closed = new CompletableFuture<>();

  private Departure(ServerStreamTracer arrival) {
    this.arrival = arrival;
  }

  /** Returns the tracer of a call, which is just {@code arrival} unless it may be interrupted. */
  static ServerStreamTracer watchIfNeeded(
      ServerStreamTracer arrival, String method, Service service) {
    return service.settings().inbound().interrupts(method) ? new Departure(arrival) : arrival;
  }

  /** Cancels the Context of {@code call} if its stream closes before it has been answered. */
  @SuppressWarnings("FutureReturnValueIgnored") // The library's threads refuse no task.
  static void cancelWhenCallerLeaves(InboundCall<?, ?> call) {
    Watched watched = KEY.get(call.context());
    if (watched == null) {
      return;
    }
    watched.closed.thenRun(
        () -> {
          if (!call.isAnswered()) {
            // The Context's listeners are the application's, and this is the transport's thread.
            call.hop()
                .owner()
                .threads()
                .executeWithin(
                    0, () -> watched.context.cancel(Status.CANCELLED.asRuntimeException()));
          }
        });
  }

  @Override
  public Context filterContext(Context context) {
    Context.CancellableContext own = arrival.filterContext(context).withCancellation();
    return own.withValue(KEY, new Watched(own, closed));
  }

  @Override
  public void streamClosed(Status status) {
    closed.complete(status);
  }
}
