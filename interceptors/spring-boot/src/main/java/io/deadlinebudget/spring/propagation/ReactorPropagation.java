package io.deadlinebudget.spring.propagation;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.micrometer.context.ContextRegistry;
import org.springframework.beans.factory.DisposableBean;
import reactor.core.publisher.Hooks;

/**
 * Has Reactor restore gRPC's Context around every operator. Any thread may call it.
 *
 * <p>Micrometer's registry is the whole JVM's, and tests keep several applications open, so the
 * accessor stays until the last of them closes. Reactor's hook stays for good, as it does when Boot
 * sets it, since other accessors may rely on it.
 */
final class ReactorPropagation implements DisposableBean {
  private static final GrpcContextAccessor ACCESSOR = new GrpcContextAccessor();

  @GuardedBy("ReactorPropagation.class")
  private static int applications;

  private ReactorPropagation() {}

  static synchronized DisposableBean start() {
    applications++;
    ContextRegistry.getInstance().registerThreadLocalAccessor(ACCESSOR);
    Hooks.enableAutomaticContextPropagation();
    return new ReactorPropagation();
  }

  @Override
  public void destroy() {
    synchronized (ReactorPropagation.class) {
      if (--applications == 0) {
        ContextRegistry.getInstance().removeThreadLocalAccessor(ACCESSOR.key());
      }
    }
  }
}
