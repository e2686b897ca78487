package io.deadlinebudget.spring.tracing;

import io.micrometer.core.instrument.binder.grpc.GrpcServerObservationContext;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;

/** Gives the observation of a gRPC call that call's record, as it starts. */
final class CallObservationHandler implements ObservationHandler<GrpcServerObservationContext> {
  @Override
  public boolean supportsContext(Observation.Context context) {
    return context instanceof GrpcServerObservationContext;
  }

  @Override
  public void onStart(GrpcServerObservationContext context) {
    RequestRecord record = RequestRecord.OF_CALL.get();
    if (record != null) {
      record.addTo(context);
    }
  }
}
