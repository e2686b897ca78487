package io.deadlinebudget.internal.grpc.server;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.runtime.Threads;
import io.grpc.Context;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The Context of an inbound call whose deadline is tighter than that of the host's Context. Any
 * thread may call it.
 *
 * <p>An outer interceptor may attach a Context of its own for each callback, and each of those
 * needs the cap too. A stream has any number of callbacks, so they share the one timer, and each is
 * kept only for as long as some work still uses it.
 */
final class CapContext {

  private final Context.CancellableContext context;

  @GuardedBy("this")
  private @Nullable Set<Context.CancellableContext> followers;

  CapContext(Context callers, ActiveHop hop) {
    context = callers.withDeadline(hop.deadline(), hop.owner().threads().scheduler());
  }

  Context.CancellableContext context() {
    return context;
  }

  /** Returns a Context with the values of {@code outer} that ends when this one does. */
  Context over(Context outer) {
    Context.CancellableContext follower =
        outer.withDeadline(context.getDeadline(), Threads.NO_TIMERS);
    boolean first;
    synchronized (this) {
      first = followers == null;
      if (followers == null) {
        followers = Collections.newSetFromMap(new WeakHashMap<>());
      }
      followers.add(follower);
    }
    if (first) {
      context.addListener(ended -> cancelFollowers(), Runnable::run);
    } else if (context.isCancelled()) {
      cancelFollowers();
    }
    return follower;
  }

  private void cancelFollowers() {
    List<Context.CancellableContext> all;
    synchronized (this) {
      all = followers == null ? List.of() : new ArrayList<>(followers);
    }
    all.forEach(follower -> follower.cancel(context.cancellationCause()));
  }
}
