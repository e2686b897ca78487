package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.internal.interrupt.Interruption;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import java.util.function.Supplier;

/**
 * Interrupts a handler that is still running when its call runs out of time or its caller leaves.
 * It stands behind admission, so it finds the handler on whichever thread that runs it. {@code
 * onCancel} and {@code onComplete} are never interrupted, since they clean up.
 */
record InterruptingHandler<Q, A>(InboundCall<Q, A> inbound, ServerCallHandler<Q, A> next)
    implements ServerCallHandler<Q, A> {

  @Override
  public ServerCall.Listener<Q> startCall(ServerCall<Q, A> call, Metadata headers) {
    Departure.cancelWhenCallerLeaves(inbound);
    return new SimpleForwardingServerCallListener<>(call(() -> next.startCall(call, headers))) {
      @Override
      public void onMessage(Q message) {
        run(() -> super.onMessage(message));
      }

      @Override
      public void onHalfClose() {
        run(super::onHalfClose);
      }

      @Override
      public void onReady() {
        run(super::onReady);
      }
    };
  }

  private void run(Runnable event) {
    call(
        () -> {
          event.run();
          return event;
        });
  }

  private <T> T call(Supplier<T> work) {
    Interruption interruption =
        Interruption.start(inbound.hop(), inbound.context(), inbound::cutForInterrupt);
    try {
      return work.get();
    } finally {
      if (interruption != null) {
        interruption.stop();
      }
      if (inbound.closesWhenDone()) {
        Interruption.warnOfCoroutine(inbound.hop());
      }
    }
  }
}
