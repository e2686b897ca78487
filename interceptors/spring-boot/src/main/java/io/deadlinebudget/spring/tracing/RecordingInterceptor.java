package io.deadlinebudget.spring.tracing;

import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.micrometer.core.instrument.binder.grpc.ObservationGrpcServerInterceptor;

/**
 * Runs outside the budget, where it sees what the caller is really sent. It gives each call its
 * record, and has Boot observe a call that was refused before it reached Boot's interceptor.
 */
final class RecordingInterceptor implements ServerInterceptor {
  private final ObservationGrpcServerInterceptor boots;

  RecordingInterceptor(ObservationGrpcServerInterceptor boots) {
    this.boots = boots;
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    if (RequestRecord.OF_CALL.get() != null) {
      // Registered twice, since Boot's test transport is on the class path of a real server.
      return next.startCall(call, headers);
    }
    RequestRecord record = new RequestRecord();
    Context context = Context.current().withValue(RequestRecord.OF_CALL, record);
    ServerCall<Q, A> watched =
        new SimpleForwardingServerCall<>(call) {
          @Override
          public void close(Status status, Metadata trailers) {
            record.sent(status.getCode());
            super.close(status, trailers);
          }
        };
    return new SimpleForwardingServerCallListener<>(
        Contexts.interceptCall(context, watched, headers, next)) {
      @Override
      public void onComplete() {
        super.onComplete();
        observeIfRefused();
      }

      @Override
      public void onCancel() {
        super.onCancel();
        observeIfRefused();
      }

      private void observeIfRefused() {
        if (record.codeOfCut() != null && !record.wasObserved()) {
          ServerCallHandler<Q, A> noHandler =
              (sameCall, sameHeaders) -> new ServerCall.Listener<>() {};
          context.run(() -> boots.interceptCall(call, headers, noHandler).onComplete());
        }
      }
    };
  }
}
