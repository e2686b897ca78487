package io.deadlinebudget.internal.runtime;

import io.grpc.Context;
import io.grpc.Deadline;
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

  /**
   * Reactor hands off the same Context for every signal, and each copy would add a listener to it.
   * An entry goes when its request or scope ends, which is at its deadline at the latest.
   */
  private static final Map<Context, Context.CancellableContext> BY_ORIGIN =
      new ConcurrentHashMap<>();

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
    if (origin.getDeadline() == null) {
      boolean unchanged = origin.equals(Context.ROOT) || ORIGIN.get(origin) != null;
      return unchanged ? origin : fork(origin);
    }
    Context known = BY_ORIGIN.get(origin);
    if (known != null) {
      return known;
    }
    Context request = REQUEST.get(origin);
    Context source =
        request != null && origin.getDeadline().equals(request.getDeadline()) ? request : origin;
    Context.CancellableContext made = origin.fork().withValue(ORIGIN, source).withCancellation();
    known = BY_ORIGIN.putIfAbsent(origin, made);
    if (known != null) {
      return known;
    }
    source.addListener(unused -> ended(origin, source, made), Runnable::run);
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

  private static void ended(Context origin, Context source, Context.CancellableContext handedOff) {
    BY_ORIGIN.remove(origin);
    Throwable cause = source.cancellationCause();
    if (cause != null) {
      handedOff.cancel(cause);
    }
  }
}
