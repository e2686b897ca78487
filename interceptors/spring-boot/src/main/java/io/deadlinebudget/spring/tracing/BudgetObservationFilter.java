package io.deadlinebudget.spring.tracing;

import io.grpc.Status;
import io.micrometer.common.KeyValue;
import io.micrometer.core.instrument.binder.grpc.GrpcServerObservationContext;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationFilter;

/**
 * Adds a request's budget to its observation when that stops. The values go to spans only, never to
 * metrics. It also corrects the status of a gRPC call that was cut: Boot's interceptor runs within
 * the budget, so it sees only the answer that the handler gave too late.
 */
final class BudgetObservationFilter implements ObservationFilter {
  private static final String STATUS = "grpc.status_code";

  @Override
  public Observation.Context map(Observation.Context context) {
    RequestRecord record = context.get(RequestRecord.class);
    if (record == null) {
      return context;
    }
    Status.Code cut = record.codeOfCut();
    if (cut != null && context instanceof GrpcServerObservationContext call) {
      call.setStatusCode(cut);
      if (call.getLowCardinalityKeyValue(STATUS) != null) {
        call.addLowCardinalityKeyValue(KeyValue.of(STATUS, cut.name()));
      }
    }
    return context.addHighCardinalityKeyValues(record.values());
  }
}
