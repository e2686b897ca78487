package io.deadlinebudget.internal.grpc.admission;

import java.lang.reflect.Method;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Finds the threads on which the host would run a call's handler.
 *
 * <p>gRPC's own server needs none of this, since it delivers a request on its executor once it is
 * asked to. Armeria hands a unary request over unasked, so a call that has waited must be put back
 * on Armeria's threads, in its request's context. That takes reflection, because the library
 * depends on no host.
 */
final class HostThreads {
  /** Armeria's {@code ServiceRequestContext} methods, and its event loop's. */
  private record Armeria(Method current, Method eventLoop, Method inEventLoop, Method blocking) {}

  private static final @Nullable Armeria ARMERIA = findArmeria();

  private HostThreads() {}

  /** Returns the executor of the call that this thread is starting, or null if it is not known. */
  static @Nullable Executor ofCurrentCall() {
    if (ARMERIA == null) {
      return null;
    }
    try {
      Object context = ARMERIA.current.invoke(null);
      if (context == null) {
        return null;
      }
      Object loop = ARMERIA.eventLoop.invoke(context);
      return (Executor)
          ((Boolean) ARMERIA.inEventLoop.invoke(loop) ? loop : ARMERIA.blocking.invoke(context));
    } catch (ReflectiveOperationException notOneOfItsServerCalls) {
      return null;
    }
  }

  private static @Nullable Armeria findArmeria() {
    try {
      Class<?> context = Class.forName("com.linecorp.armeria.server.ServiceRequestContext");
      Method eventLoop = context.getMethod("eventLoop");
      return new Armeria(
          context.getMethod("currentOrNull"),
          eventLoop,
          eventLoop.getReturnType().getMethod("inEventLoop"),
          context.getMethod("blockingTaskExecutor"));
    } catch (ReflectiveOperationException absent) {
      return null;
    }
  }
}
