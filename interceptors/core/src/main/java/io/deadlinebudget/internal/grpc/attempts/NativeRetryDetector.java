package io.deadlinebudget.internal.grpc.attempts;

import io.grpc.CallOptions;
import io.grpc.ClientStreamTracer;
import io.grpc.Metadata;

/**
 * Notices that a channel whose builder we never saw retries or hedges a call by itself, so that the
 * wrapper adds no attempts on top. It uses gRPC's experimental stream tracers. Thread-safe.
 */
final class NativeRetryDetector extends ClientStreamTracer.Factory {
  private static final ClientStreamTracer IDLE = new ClientStreamTracer() {};

  private volatile boolean sawRetry;

  CallOptions watch(CallOptions options) {
    return options.withStreamTracerFactory(this);
  }

  boolean sawRetry() {
    return sawRetry;
  }

  @Override
  public ClientStreamTracer newClientStreamTracer(
      ClientStreamTracer.StreamInfo info, Metadata headers) {
    if (info.getPreviousAttempts() > 0) {
      sawRetry = true;
    }
    return IDLE;
  }
}
