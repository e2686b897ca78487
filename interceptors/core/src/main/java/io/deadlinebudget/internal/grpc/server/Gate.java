package io.deadlinebudget.internal.grpc.server;

import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;

/** Stands between a call that has its budget and the handler, and may hold the call or shed it. */
public interface Gate {
  /** Lets every call through. */
  Gate OPEN =
      new Gate() {
        @Override
        public <Q, A> ServerCall.Listener<Q> startCall(
            InboundCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
          return next.startCall(call, headers);
        }
      };

  /** Starts the call. This and the listener's methods run in the call's Context. */
  <Q, A> ServerCall.Listener<Q> startCall(
      InboundCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next);
}
