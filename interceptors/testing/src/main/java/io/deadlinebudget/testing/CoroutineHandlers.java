package io.deadlinebudget.testing;

import io.grpc.BindableService;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.kotlin.AbstractCoroutineServerImpl;
import io.grpc.kotlin.CoroutineContextServerInterceptor;
import java.util.concurrent.Executor;
import kotlin.coroutines.ContinuationInterceptor;
import kotlin.coroutines.CoroutineContext;
import kotlinx.coroutines.ExecutorsKt;

/**
 * Runs grpc-kotlin's handlers on the chain's threads, in place of {@code Dispatchers.Default},
 * which the chain cannot see. Load this class only if the test has grpc-kotlin. Thread-safe.
 */
final class CoroutineHandlers extends CoroutineContextServerInterceptor {
  private final CoroutineContext dispatcher;

  private CoroutineHandlers(Executor executor) {
    this.dispatcher = ExecutorsKt.from(executor);
  }

  /** Binds a service. One that was given a dispatcher keeps it, as it may limit its parallelism. */
  static ServerServiceDefinition bind(BindableService service, Executor executor) {
    boolean hasDispatcher =
        service instanceof AbstractCoroutineServerImpl coroutines
            && coroutines.getContext().get(ContinuationInterceptor.Key) != null;
    return hasDispatcher
        ? service.bindService()
        : ServerInterceptors.intercept(service, new CoroutineHandlers(executor));
  }

  @Override
  public CoroutineContext coroutineContext(ServerCall<?, ?> call, Metadata headers) {
    return dispatcher;
  }
}
