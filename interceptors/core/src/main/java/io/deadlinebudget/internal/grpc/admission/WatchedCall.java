package io.deadlinebudget.internal.grpc.admission;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.hop.Service;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A unary call that knows when its handler's work has really ended: the handler has both returned
 * and closed, or has thrown, or has been silent for a grace period after the call ended without it.
 *
 * <p>Any thread may close it. The monitor guards the fields, and nothing is called under it.
 */
abstract class WatchedCall<Q, A> extends SimpleForwardingServerCall<Q, A> {
  final InboundCall<Q, A> inbound;
  private boolean started;
  private boolean returned;
  private boolean closed;
  private boolean succeeded;
  private boolean ended;
  private @Nullable Future<?> graceTimer;

  WatchedCall(InboundCall<Q, A> inbound) {
    super(inbound);
    this.inbound = inbound;
  }

  /** The whole request is here. Returns whether the handler may run now. */
  abstract boolean requestArrived();

  /** Called exactly once, whether or not the handler ran. */
  abstract void workEnded(boolean ran, boolean succeeded, long endedAt);

  /** How long to wait for an async handler to close a call that is over. */
  abstract long grace();

  final Service service() {
    return inbound.hop().owner();
  }

  final ServerCall.Listener<Q> startHandler(Metadata headers, ServerCallHandler<Q, A> next) {
    try {
      return next.startCall(this, headers);
    } catch (Throwable thrown) {
      end();
      throw thrown;
    }
  }

  /** Runs the handler's method, which gRPC does on the half-close. */
  final void run(ServerCall.Listener<Q> handler) {
    synchronized (this) {
      started = true;
    }
    boolean over = true;
    try {
      handler.onHalfClose();
      // A handler that returns from a cancelled call has given up, even if it does not say so.
      over = inbound.context().isCancelled();
    } finally {
      synchronized (this) {
        returned = true;
        over |= closed;
      }
      if (over) {
        end();
      }
    }
  }

  @Override
  public final void close(Status status, Metadata trailers) {
    boolean over;
    synchronized (this) {
      closed = true;
      succeeded = status.isOk();
      over = returned || !started;
    }
    try {
      super.close(status, trailers);
    } finally {
      if (over) {
        end();
      }
    }
  }

  final synchronized boolean isClosed() {
    return closed;
  }

  /** gRPC has finished with the call, and the handler is not in any of its callbacks. */
  final void callEnded() {
    boolean mayBeWorking;
    synchronized (this) {
      mayBeWorking = started && !closed && !ended;
    }
    if (!mayBeWorking) {
      end();
      return;
    }
    long now = service().now();
    Runnable giveUp = () -> service().threads().execute(() -> end(now));
    Future<?> timer = service().threads().scheduler().schedule(giveUp, grace(), NANOSECONDS);
    synchronized (this) {
      if (!ended) {
        graceTimer = timer;
        return;
      }
    }
    timer.cancel(false);
  }

  private void end() {
    end(service().now());
  }

  private void end(long endedAt) {
    Future<?> timer;
    boolean ran;
    boolean ok;
    synchronized (this) {
      if (ended) {
        return;
      }
      ended = true;
      timer = graceTimer;
      ran = started;
      ok = succeeded;
    }
    if (timer != null) {
      timer.cancel(false);
    }
    workEnded(ran, ok, endedAt);
  }
}
