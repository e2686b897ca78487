package io.deadlinebudget.spring.propagation;

import io.deadlinebudget.Budget;
import io.grpc.Context;
import io.micrometer.context.ThreadLocalAccessor;
import org.jspecify.annotations.Nullable;

/**
 * Lets Micrometer's context propagation carry gRPC's Context, under the key {@code Context.class}.
 * Any thread may call it.
 *
 * <p>Nothing in a pipeline says whether the request waits for it: a handler may answer from a bare
 * {@code subscribe}. So each thread gets {@link Budget#handOff}, which suits both kinds of work.
 */
final class GrpcContextAccessor implements ThreadLocalAccessor<Context> {
  /** gRPC's storage wants back what {@code attach} returned, which Micrometer does not keep. */
  private record Attached(Context context, Context previous, @Nullable Attached outer) {}

  private static final ThreadLocal<Attached> ATTACHED = new ThreadLocal<>();

  @Override
  public Object key() {
    return Context.class;
  }

  @Override
  public @Nullable Context getValue() {
    Context current = Context.current();
    return current.equals(Context.ROOT) ? null : current;
  }

  @Override
  public void setValue(Context value) {
    Context previous = value.attach();
    Context handedOff = Budget.current().handOff();
    value.detach(previous);
    ATTACHED.set(new Attached(handedOff, handedOff.attach(), ATTACHED.get()));
  }

  /**
   * Reactor calls this for a pipeline that captured nothing. Clearing the thread would take the
   * deadline from operators that run on the handler's own thread or in a gRPC callback.
   */
  @Override
  public void setValue() {
    setValue(Context.current());
  }

  @Override
  public void restore(Context previous) {
    restore();
  }

  @Override
  public void restore() {
    Attached attached = ATTACHED.get();
    if (attached == null || attached.outer == null) {
      ATTACHED.remove();
    } else {
      ATTACHED.set(attached.outer);
    }
    if (attached != null) {
      attached.context.detach(attached.previous);
    }
  }
}
