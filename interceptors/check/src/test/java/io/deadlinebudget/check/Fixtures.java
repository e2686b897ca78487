package io.deadlinebudget.check;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Short ways to write policies, with single quotes for double ones, and to serve and call methods.
 */
public final class Fixtures {
  private Fixtures() {}

  public static BudgetPolicy policy(String settings) {
    return BudgetPolicy.parse("{" + settings.replace('\'', '"') + "}");
  }

  /** A config with one entry, for all methods. */
  public static ServiceConfig config(String settings) {
    return ServiceConfig.parse(
        ("{'methodConfig':[{'name':[{}]," + settings + "}]}").replace('\'', '"'));
  }

  public static String retries(int attempts, String backoff, String more) {
    return ("'retryPolicy':{'maxAttempts':%s,'initialBackoff':'%s','maxBackoff':'10s',"
            + "'backoffMultiplier':2,'retryableStatusCodes':['UNAVAILABLE']%s}")
        .formatted(attempts, backoff, more);
  }

  public static MethodDescriptor<String, String> method(String name) {
    return Methods.GET.toBuilder().setFullMethodName(name).build();
  }

  /** Serves methods of one gRPC service. */
  public static BindableService serving(
      String grpcService, Map<String, Consumer<StreamObserver<String>>> handlers) {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder(grpcService);
    handlers.forEach(
        (name, handler) ->
            service.addMethod(
                method(name), ServerCalls.asyncUnaryCall((request, out) -> handler.accept(out))));
    return service::build;
  }

  public static Status.Code call(Channel channel, String method, CallOptions options) {
    try {
      ClientCalls.blockingUnaryCall(channel, method(method), options, "");
      return Status.Code.OK;
    } catch (StatusRuntimeException e) {
      return e.getStatus().getCode();
    }
  }
}
