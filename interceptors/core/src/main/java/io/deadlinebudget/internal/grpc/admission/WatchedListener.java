package io.deadlinebudget.internal.grpc.admission;

import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.ServerCall;

/** Tells a call when its handler runs and when gRPC is done with it. One event comes at a time. */
final class WatchedListener<Q> extends SimpleForwardingServerCallListener<Q> {
  private final WatchedCall<Q, ?> call;

  WatchedListener(WatchedCall<Q, ?> call, ServerCall.Listener<Q> handler) {
    super(handler);
    this.call = call;
  }

  @Override
  public void onMessage(Q message) {
    if (!call.inbound.startsOnMessage() || call.launch()) {
      super.onMessage(message);
    }
  }

  @Override
  public void onHalfClose() {
    call.run(delegate());
  }

  @Override
  public void onCancel() {
    try {
      super.onCancel();
    } finally {
      call.callEnded(false);
    }
  }

  @Override
  public void onComplete() {
    try {
      super.onComplete();
    } finally {
      call.callEnded(false);
    }
  }
}
