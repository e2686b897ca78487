package io.deadlinebudget.internal.grpc.admission;

import io.deadlinebudget.internal.runtime.SerialQueue;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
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
 * handler takes a stream and so is not started yet. Then {@link #resume} comes from another thread,
 * so from the first event that is kept, all go through a serial queue, which guards the fields.
 */
final class WaitingListener<Q> extends ServerCall.Listener<Q> {
  private static final Logger logger = Logger.getLogger(WaitingListener.class.getName());

  private final AdmittedCall<Q, ?> call;
  private final Supplier<ServerCall.Listener<Q>> starter;
  private final Executor host;
  private final SerialQueue serial = new SerialQueue();
  private final List<Consumer<ServerCall.Listener<Q>>> kept = new ArrayList<>(0);
  private ServerCall.@Nullable Listener<Q> handler;
  private boolean resumed;
  private boolean over;

  /** Whether events go through the serial queue. Only gRPC's own calls read or write it. */
  private boolean serialized;

  /** Must be made on the thread on which the host starts the call. */
  WaitingListener(AdmittedCall<Q, ?> call, Supplier<ServerCall.Listener<Q>> starter) {
    this.call = call;
    this.starter = starter;
    this.host =
        Objects.requireNonNullElse(
            HostThreads.ofCurrentCall(), call.inbound.hop().owner().threads()::execute);
    this.serialized = !call.takesOneRequest();
  }

  void startHandler() {
    handler = new WatchedListener<>(call, starter.get());
  }

  @Override
  public void onMessage(Q message) {
    if (serialized || !call.isInvited()) {
      serialized = true;
      serially(() -> deliverOrKeep(listener -> listener.onMessage(message)));
    } else if (handler != null) {
      handler.onMessage(message);
    }
  }

  @Override
  public void onHalfClose() {
    if (!call.takesOneRequest()) {
      serially(() -> deliverOrKeep(ServerCall.Listener::onHalfClose));
      return;
    }
    // No other thread comes here until the limiter has heard of the request.
    kept.add(ServerCall.Listener::onHalfClose);
    if (call.requestArrived()) {
      deliverKept();
    } else {
      serialized = true;
    }
  }

  @Override
  public void onReady() {
    if (serialized) {
      serially(() -> deliverOrKeep(ServerCall.Listener::onReady));
    } else if (handler != null) {
      handler.onReady();
    }
  }

  @Override
  public void onCancel() {
    finish(ServerCall.Listener::onCancel);
  }

  @Override
  public void onComplete() {
    finish(ServerCall.Listener::onComplete);
  }

  /** The call has its permit, so the handler gets what was kept from it. */
  void resume() {
    Runnable deliver =
        () -> {
          if (!over && call.inbound.startHandler()) {
            deliverKept();
          }
        };
    try {
      host.execute(() -> serially(deliver));
    } catch (RejectedExecutionException refused) {
      call.close(
          Status.UNAVAILABLE.withDescription("The server has no thread for the call"),
          new Metadata());
    }
  }

  private void deliverKept() {
    resumed = true;
    call.invite();
    if (handler == null) {
      startHandler();
    }
    kept.forEach(event -> event.accept(Objects.requireNonNull(handler)));
    kept.clear();
  }

  private void deliverOrKeep(Consumer<ServerCall.Listener<Q>> event) {
    if (resumed && handler != null) {
      event.accept(handler);
    } else {
      kept.add(event);
    }
  }

  private void finish(Consumer<ServerCall.Listener<Q>> event) {
    Runnable last =
        () -> {
          over = true;
          if (handler == null) {
            call.callEnded(false);
          } else {
            event.accept(handler);
          }
        };
    if (serialized) {
      serially(last);
    } else {
      last.run();
    }
  }

  private void serially(Runnable event) {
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
