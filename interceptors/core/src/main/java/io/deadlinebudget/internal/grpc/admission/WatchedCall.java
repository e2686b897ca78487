package io.deadlinebudget.internal.grpc.admission;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.grpc.Context;
import io.grpc.ForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A call that knows when its handler's work has really ended: the handler has both returned and
 * closed, or has thrown, or has been silent for a grace period after the call ended without it.
 *
 * <p>It watches the Context as well as the listener, because a server whose executor rejects a task
 * never tells the listener. Any thread may close it, and nothing is called under the monitor.
 */
abstract class WatchedCall<Q, A> extends ForwardingServerCall<Q, A>
    implements Context.CancellationListener {
  /** The codes that blame the server. The others are answers, such as {@code NOT_FOUND}. */
  static final Set<Status.Code> FAILURES =
      EnumSet.of(
          Status.Code.CANCELLED,
          Status.Code.UNKNOWN,
          Status.Code.DEADLINE_EXCEEDED,
          Status.Code.RESOURCE_EXHAUSTED,
          Status.Code.INTERNAL,
          Status.Code.UNAVAILABLE);

  /** A call that fails this far into its budget was cut off by a deadline above or below it. */
  private static final double NEAR_THE_DEADLINE = 0.8;

  final InboundCall<Q, A> inbound;

  @GuardedBy("this")
  private boolean started;

  @GuardedBy("this")
  private boolean returned;

  @GuardedBy("this")
  private boolean closed;

  @GuardedBy("this")
  private boolean ended;

  /** Set by the close or the cancellation, whichever comes first. */
  @GuardedBy("this")
  private @Nullable Result result;

  @GuardedBy("this")
  private @Nullable Future<?> graceTimer;

  WatchedCall(InboundCall<Q, A> inbound) {
    this.inbound = inbound;
  }

  @Override
  protected final ServerCall<Q, A> delegate() {
    return inbound;
  }

  /** The call has run out of time, whether or not its work goes on. */
  abstract void missed();

  /** Called exactly once, whether or not the handler ran. */
  abstract void workEnded(Result result, long endedAt, boolean mayBeOnTimer);

  /** The call has ended, or its Context has, and its handler will never run. */
  abstract void leftBeforeStarting();

  /** Returns whether a handler that returns from a cancelled call may still be working. */
  abstract boolean holdsUntilClosed();

  /** Returns how long to wait for an async handler to close a call that is over. */
  abstract long grace();

  final boolean takesOneRequest() {
    return getMethodDescriptor().getType().clientSendsOneMessage();
  }

  final void watchContext() {
    inbound.context().addListener(this, Runnable::run);
  }

  final ServerCall.Listener<Q> startHandler(Metadata headers, ServerCallHandler<Q, A> next) {
    if (!takesOneRequest()) {
      synchronized (this) {
        started = true;
        returned = true;
      }
    }
    try {
      return inbound.noteListener(next.startCall(this, headers));
    } catch (Throwable thrown) {
      end(now(), false);
      throw thrown;
    }
  }

  /** A coroutine is about to start on its message. Returns false if its permit is gone. */
  final boolean launch() {
    return begin(true);
  }

  /** Delivers the half-close, on which gRPC runs the method of a handler that takes one request. */
  final void run(ServerCall.Listener<Q> handler) {
    if (!begin(false)) {
      return;
    }
    boolean threw = true;
    try {
      handler.onHalfClose();
      threw = false;
    } finally {
      handlerReturned(threw);
    }
  }

  @Override
  public final void close(Status status, Metadata trailers) {
    Result outcome = resultOf(inbound.hop(), FAILURES.contains(status.getCode()));
    boolean over;
    synchronized (this) {
      closed = true;
      result = result == null ? outcome : result;
      over = returned || !started;
    }
    try {
      super.close(status, trailers);
    } finally {
      if (over) {
        end(now(), false);
      }
    }
  }

  final synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public final void cancelled(Context context) {
    callEnded(true);
  }

  /** The call is over for its caller. Harmless if that is known already. */
  final void callEnded(boolean mayBeOnTimer) {
    boolean neverStarted;
    boolean mayBeWorking;
    Result outcome;
    synchronized (this) {
      if (ended || result != null) {
        return;
      }
      outcome = resultOf(inbound.hop(), true);
      result = outcome;
      neverStarted = !started;
      mayBeWorking = returned;
      ended = neverStarted;
    }
    if (outcome == Result.MISSED) {
      missed();
    }
    if (neverStarted) {
      stopWatching(outcome == Result.MISSED ? outcome : Result.NEVER_RAN, now(), mayBeOnTimer);
      leftBeforeStarting();
    } else if (mayBeWorking) {
      endAfterGrace();
    }
  }

  /**
   * Returns whether the handler gets its event. A stream's handler is at work already, and does.
   */
  private boolean begin(boolean returnsAtOnce) {
    boolean needsPermit = inbound.hop().enforced() && takesOneRequest();
    synchronized (this) {
      if (!(needsPermit && isAbandoned() && ended)) {
        started = true;
        returned = returnsAtOnce;
        return true;
      }
    }
    inbound.startHandler(); // Its Context is cancelled, so this refuses, which closes the call.
    return false;
  }

  /** Returns whether the call is over for its caller, though the handler has not closed it. */
  @GuardedBy("this")
  private boolean isAbandoned() {
    return result != null && !closed;
  }

  private void handlerReturned(boolean threw) {
    boolean over;
    boolean abandoned;
    synchronized (this) {
      returned = true;
      over = threw || closed;
      abandoned = isAbandoned();
    }
    // A handler that returns from a cancelled call has given up, even if it does not say so.
    if (over || (abandoned && !holdsUntilClosed())) {
      end(now(), false);
    } else if (abandoned) {
      endAfterGrace();
    }
  }

  private void endAfterGrace() {
    long now = now();
    Future<?> timer =
        inbound
            .hop()
            .owner()
            .threads()
            .scheduler()
            .schedule(() -> end(now, true), grace(), NANOSECONDS);
    synchronized (this) {
      if (!ended) {
        graceTimer = timer;
        return;
      }
    }
    timer.cancel(false);
  }

  private void end(long endedAt, boolean mayBeOnTimer) {
    Future<?> timer;
    Result outcome;
    synchronized (this) {
      if (ended) {
        return;
      }
      ended = true;
      timer = graceTimer;
      outcome = result == null ? resultOf(inbound.hop(), true) : result;
    }
    if (timer != null) {
      timer.cancel(false);
    }
    stopWatching(outcome, endedAt, mayBeOnTimer);
  }

  private void stopWatching(Result outcome, long endedAt, boolean mayBeOnTimer) {
    // An outer interceptor may have given the call a Context that outlives it.
    inbound.context().removeListener(this);
    workEnded(outcome, endedAt, mayBeOnTimer);
  }

  static Result resultOf(ActiveHop hop, boolean failed) {
    if ((double) hop.spent() >= (failed ? NEAR_THE_DEADLINE : 1) * (double) hop.granted()) {
      return Result.MISSED;
    }
    return failed ? Result.FAILED : Result.ANSWERED;
  }

  private long now() {
    return inbound.hop().owner().now();
  }
}
