package io.deadlinebudget.internal.grpc.attempts;

import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.ClientStreamTracer;
import io.grpc.Metadata;

/**
 * Learns whether a call had a connection, which is all that its verdict needs if neither the
 * library nor its retry budget has a part in its attempts. It is a small {@link StreamWatch}.
 *
 * <p>gRPC's threads write it, and any thread may read it.
 */
public final class ConnectionWatch extends ClientStreamTracer.Factory implements Progress {

  /** Whether the latest stream has one, if gRPC retries the call by itself. */
  private volatile boolean connected;

  /** Returns the options under which the call must be made. */
  public CallOptions addTo(CallOptions options) {
    return options.withStreamTracerFactory(this);
  }

  @Override
  public int attempts() {
    return 1;
  }

  @Override
  public boolean gaveUp() {
    return false;
  }

  @Override
  public boolean connected() {
    return connected;
  }

  @Override
  public ClientStreamTracer newClientStreamTracer(
      ClientStreamTracer.StreamInfo info, Metadata headers) {
    if (connected) {
      connected = false;
    }
    return new ClientStreamTracer() {
      @Override
      public void streamCreated(Attributes transport, Metadata streamHeaders) {
        connected = true;
      }
    };
  }
}
