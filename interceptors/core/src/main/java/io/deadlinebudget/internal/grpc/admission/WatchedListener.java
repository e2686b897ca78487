package io.deadlinebudget.internal.grpc.admission;

import io.deadlinebudget.internal.runtime.SerialQueue;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Passes a unary call's events to its handler, but holds the half-close until the handler may run.
 *
 * <p>gRPC calls the listener's methods one at a time. Once a half-close has been held, {@link
 * #resume} comes from another thread, so from then on every event goes through a serial queue.
 */
final class WatchedListener<Q> extends ServerCall.Listener<Q> {
  private static final Logger logger = Logger.getLogger(WatchedListener.class.getName());

  private final WatchedCall<Q, ?> call;
  private final ServerCall.Listener<Q> handler;
  private final SerialQueue serial = new SerialQueue();
  private boolean held;
  private boolean over;

  WatchedListener(WatchedCall<Q, ?> call, ServerCall.Listener<Q> handler) {
    this.call = call;
    this.handler = handler;
  }

  @Override
  public void onMessage(Q message) {
    handler.onMessage(message);
  }

  @Override
  public void onHalfClose() {
    held = !call.requestArrived();
    if (!held) {
      call.run(handler);
    }
  }

  @Override
  public void onReady() {
    deliver(handler::onReady);
  }

  @Override
  public void onCancel() {
    deliver(() -> finish(handler::onCancel));
  }

  @Override
  public void onComplete() {
    deliver(() -> finish(handler::onComplete));
  }

  /** Delivers the half-close that was held. */
  void resume() {
    enqueue(
        () -> {
          if (!over && call.inbound.startHandler()) {
            call.run(handler);
          }
        });
  }

  private void finish(Runnable event) {
    over = true;
    try {
      event.run();
    } finally {
      call.callEnded();
    }
  }

  private void deliver(Runnable event) {
    if (held) {
      enqueue(event);
    } else {
      event.run();
    }
  }

  private void enqueue(Runnable event) {
    serial.execute(call.inbound.context().wrap(() -> runOutsideGrpc(event)));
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
      if (!over && !call.isClosed()) {
        call.close(
            Status.UNKNOWN.withDescription("Application error processing RPC"), new Metadata());
      }
    } finally {
      call.inbound.handlerStopped();
    }
  }
}
