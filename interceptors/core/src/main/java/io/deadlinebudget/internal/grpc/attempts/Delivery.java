package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.runtime.SerialQueue;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Calls the caller's listener for all attempts: never concurrently, and with nothing after the
 * close. Any thread may use it; the queue guards its state. As in gRPC, a listener that throws
 * cancels its call, and hears only the close after that.
 */
final class Delivery<A> {
  private final SerialQueue queue = new SerialQueue();
  private final ClientCall.Listener<A> listener;
  private final RetryingCall<?, A> call;
  private @Nullable Status fault;
  private boolean closed;

  Delivery(ClientCall.Listener<A> listener, RetryingCall<?, A> call) {
    this.listener = listener;
    this.call = call;
  }

  void headers(Metadata headers) {
    deliver(ClientCall.Listener::onHeaders, headers, "Failed to read headers");
  }

  void message(A message) {
    deliver(ClientCall.Listener::onMessage, message, "Failed to read message.");
  }

  void ready() {
    deliver((callers, unused) -> callers.onReady(), this, "Failed to call onReady.");
  }

  void close(Status status, Metadata trailers) {
    queue.execute(
        () -> {
          if (closed) {
            return;
          }
          closed = true;
          listener.onClose(
              fault == null ? status : fault, fault == null ? trailers : new Metadata());
        });
  }

  /** The callback captures nothing, so that each message costs only the one task. */
  private <T> void deliver(
      BiConsumer<ClientCall.Listener<A>, T> callback, T value, String complaint) {
    queue.execute(
        () -> {
          if (closed || fault != null) {
            return;
          }
          try {
            callback.accept(listener, value);
          } catch (RuntimeException | Error thrown) {
            fault = Status.CANCELLED.withDescription(complaint).withCause(thrown);
            call.abort(complaint, thrown);
          }
        });
  }
}
