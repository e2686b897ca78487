package io.deadlinebudget.internal.runtime;

import io.grpc.Context;
import io.grpc.Deadline;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The Context for work that a request may or may not wait for. Any thread may call it.
 *
 * <p>While the request is open, the work shares its deadline and is cancelled with it. Once the
 * request has been answered, nobody can be waiting, so the work goes on with neither. gRPC tells
 * the two endings apart: a Context that ends normally is cancelled without a cause.
 *
 * <p>A Context's own deadline can never be lifted. So this one has none, and {@link
 * Nanos#deadlineOf} asks here for the request's.
 */
public final class HandedOffContext {
  /** The Context that the work was handed off from, or the root if that had no deadline. */
  private static final Context.Key<Context> ORIGIN = Context.key("deadline-budget-origin");

  /** Reactor hands off the same Context for every signal, and each copy would add a listener. */
  private static final Map<Context, Link> BY_ORIGIN = new ConcurrentHashMap<>();

  private static final ReferenceQueue<Context> UNUSED = new ReferenceQueue<>();

  /** The Context that tells how a request ended, where its handler has one that outlives it. */
  private static final Context.Key<Context> REQUEST = Context.key("deadline-budget-request");

  private HandedOffContext() {}

  /**
   * Marks a handler's Context that the normal end of its request does not cancel. That end does
   * cancel {@code request}, which has the same deadline.
   */
  public static Context endedBy(Context handlers, Context request) {
    return handlers.withValue(REQUEST, request);
  }

  /** Returns the Context for work that is handed off from {@code origin}. */
  public static Context of(Context origin) {
    Deadline deadline = origin.getDeadline();
    if (deadline == null && (origin.equals(Context.ROOT) || ORIGIN.get(origin) != null)) {
      return origin;
    }
    Link known = BY_ORIGIN.get(origin);
    Context shared = known == null ? null : known.get();
    if (shared != null) {
      return shared;
    }
    for (Reference<?> unused; (unused = UNUSED.poll()) != null; ) {
      ((Link) unused).remove();
    }
    Context request = REQUEST.get(origin);
    boolean ofRequest =
        request != null && deadline != null && deadline.equals(request.getDeadline());
    Context source = ofRequest ? request : origin;
    Context.CancellableContext made =
        origin
            .fork()
            .withValue(ORIGIN, deadline == null ? Context.ROOT : source)
            .withCancellation();
    Link link = new Link(origin, source, made);
    BY_ORIGIN.put(origin, link);
    source.addListener(link, Runnable::run);
    return made;
  }

  /** Returns the Context that ends with the request, if {@code context} itself may outlive that. */
  public static @Nullable Context requestOf(Context context) {
    Context origin = ORIGIN.get(context);
    return origin == null || origin.equals(Context.ROOT) ? REQUEST.get(context) : origin;
  }

  /** Does as {@link Context#fork}, which alone would keep the deadline of a handed-off Context. */
  public static Context fork(Context context) {
    return context.fork().withValue(ORIGIN, Context.ROOT);
  }

  /** Returns the deadline that {@code context} shares with an open or failed request, if any. */
  static @Nullable Deadline deadlineOf(Context context) {
    Context origin = ORIGIN.get(context);
    boolean shares = origin != null && (!origin.isCancelled() || context.isCancelled());
    return shares ? origin.getDeadline() : null;
  }

  /**
   * Passes a request's failure on to its handed-off Context.
   *
   * <p>A request with a deadline ends by then, and takes its link with it. Any other may last for
   * ever, as a stream does, so its link lasts only while some work holds the handed-off Context.
   */
  private static final class Link extends WeakReference<Context.CancellableContext>
      implements Context.CancellationListener {
    private final Context origin;
    private final Context source;

    @SuppressWarnings("unused") // It keeps the Context from being collected.
    private final @Nullable Context kept;

    Link(Context origin, Context source, Context.CancellableContext handedOff) {
      super(handedOff, UNUSED);
      this.origin = origin;
      this.source = source;
      this.kept = origin.getDeadline() == null ? null : handedOff;
    }

    @Override
    public void cancelled(Context ended) {
      BY_ORIGIN.remove(origin, this);
      Context.CancellableContext handedOff = get();
      Throwable cause = source.cancellationCause();
      if (handedOff != null && cause != null) {
        handedOff.cancel(cause);
      }
    }

    void remove() {
      BY_ORIGIN.remove(origin, this);
      source.removeListener(this);
    }
  }
}
