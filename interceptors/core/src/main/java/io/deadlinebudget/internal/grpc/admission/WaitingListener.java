package io.deadlinebudget.internal.grpc.admission;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.admission.MethodLoad;
import io.deadlinebudget.internal.runtime.Threads;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The listener of a call that has met a limit. It keeps from the handler whatever would start its
 * work before it has a permit.
 *
 * <p>Usually there is nothing to keep, because gRPC delivers no request until it is asked to. There
 * is if the host ignores that, if the request was so slow that the call lost its permit, or if the
 * handler takes a stream and so is not started yet. Then {@link #resume} comes from another thread.
 * While that delivers the kept events, gRPC's own are kept behind them, so the handler still gets
 * one at a time.
 */
final class WaitingListener<Q> extends ServerCall.Listener<Q> {
  private static final Logger logger = Logger.getLogger(WaitingListener.class.getName());

  private final AdmittedCall<Q, ?> call;
  private final Supplier<ServerCall.Listener<Q>> starter;
  private final @Nullable Executor host;
  private volatile ServerCall.@Nullable Listener<Q> handler;

  @GuardedBy("this")
  private final Queue<Runnable> kept = new ArrayDeque<>(2);

  /** Whether the call's request may be read. */
  @GuardedBy("this")
  private boolean invited;

  /** The messages that the handler has asked for until then. */
  @GuardedBy("this")
  private int heldBack;

  @GuardedBy("this")
  private boolean resuming;

  @GuardedBy("this")
  private boolean over;

  /** Whether the event that starts the handler's method has come. Only gRPC's calls use it. */
  private boolean requestArrived;

  /** Must be made on the thread on which the host starts the call. */
  WaitingListener(AdmittedCall<Q, ?> call, Supplier<ServerCall.Listener<Q>> starter) {
    this.call = call;
    this.starter = starter;
    this.host = HostThreads.ofCurrentCall();
  }

  void startHandler() {
    handler = new WatchedListener<>(call, starter.get());
  }

  @Override
  public void onMessage(Q message) {
    if (call.inbound.startsOnMessage()) {
      deliverWithPermit(listener -> listener.onMessage(message));
    } else {
      deliver(listener -> listener.onMessage(message), isInvited());
    }
  }

  @Override
  public void onHalfClose() {
    if (call.takesOneRequest()) {
      deliverWithPermit(ServerCall.Listener::onHalfClose);
    } else {
      deliver(ServerCall.Listener::onHalfClose, true);
    }
  }

  @Override
  public void onReady() {
    deliver(ServerCall.Listener::onReady, true);
  }

  @Override
  public void onCancel() {
    finish(ServerCall.Listener::onCancel);
  }

  @Override
  public void onComplete() {
    finish(ServerCall.Listener::onComplete);
  }

  /** Keeps the handler's demand for messages, unless the call is invited. Returns if it did. */
  synchronized boolean holdsBack(int messages) {
    if (!invited) {
      heldBack = (int) Math.min(Integer.MAX_VALUE, (long) heldBack + messages);
    }
    return !invited;
  }

  /** Lets gRPC read the call's request. */
  void invite() {
    int messages;
    synchronized (this) {
      invited = true;
      messages = heldBack;
      heldBack = 0;
    }
    if (messages > 0) {
      call.inbound.request(messages);
    }
  }

  /** The call has its permit, so the handler gets what was kept from it. */
  void resume() {
    Runnable task = call.inbound.context().wrap(this::deliverKept);
    if (host == null) {
      call.inbound.hop().owner().threads().executeWithin(MethodLoad.SHORTEST_LEASE, task);
      return;
    }
    if (!Threads.accepts(host, task)) {
      call.close(
          Status.UNAVAILABLE.withDescription("The server has no thread for the call"),
          new Metadata());
    }
  }

  /** Keeps the event that starts the method until the call may run. Later ones queue behind it. */
  private void deliverWithPermit(Consumer<ServerCall.Listener<Q>> event) {
    boolean first = !requestArrived;
    requestArrived = true;
    deliver(event, !first);
    if (first && call.requestArrived()) {
      for (Runnable next; (next = nextKept()) != null; ) {
        next.run();
      }
    }
  }

  private void deliverKept() {
    if (!call.inbound.startHandler()) {
      return;
    }
    synchronized (this) {
      if (over) {
        return;
      }
      resuming = true;
    }
    invite();
    if (handler == null) {
      runOutsideGrpc(this::startHandler);
    }
    for (Runnable event; (event = nextKept()) != null; ) {
      runOutsideGrpc(event);
    }
  }

  private synchronized boolean isInvited() {
    return invited;
  }

  private synchronized @Nullable Runnable nextKept() {
    resuming &= !kept.isEmpty();
    return kept.poll();
  }

  private void deliver(Consumer<ServerCall.Listener<Q>> event, boolean allowed) {
    synchronized (this) {
      if (!allowed || handler == null || resuming || !kept.isEmpty()) {
        kept.add(Context.current().wrap(() -> tell(event)));
        return;
      }
    }
    tell(event);
  }

  private void finish(Consumer<ServerCall.Listener<Q>> event) {
    call.callEnded(false);
    synchronized (this) {
      over = true;
      if (resuming) {
        kept.add(Context.current().wrap(() -> tell(event)));
        return;
      }
      kept.clear();
    }
    tell(event);
  }

  private void tell(Consumer<ServerCall.Listener<Q>> event) {
    ServerCall.Listener<Q> listener = handler;
    if (listener != null) {
      event.accept(listener);
    }
  }

  /** Does for an exception what gRPC would have done, had it made the call. */
  private void runOutsideGrpc(Runnable event) {
    try {
      event.run();
    } catch (Throwable thrown) {
      if (call.inbound.answerThrown(thrown)) {
        return;
      }
      logger.log(Level.SEVERE, "A handler threw", thrown);
      if (!call.isClosed()) {
        call.close(
            Status.UNKNOWN.withDescription("Application error processing RPC"), new Metadata());
      }
    } finally {
      call.inbound.handlerStopped();
    }
  }
}
