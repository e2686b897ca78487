package io.deadlinebudget.testing;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Methods;
import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.util.function.Supplier;

/** Blocking services and stubs of the kind that users write. */
public final class Shop {
  public static final MethodDescriptor<String, String> CARD = unary("shop.Gateway/GetCard");
  public static final MethodDescriptor<String, String> ORDER = unary("shop.Orders/GetOrder");
  public static final MethodDescriptor<String, String> QUERY = unary("shop.Store/Query");
  public static final MethodDescriptor<String, String> PAYMENT = unary("shop.Payments/Get");

  public static final ServiceConfig THREE_ATTEMPTS =
      ServiceConfig.parse(
          """
          {"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3,
            "initialBackoff": "0.02s", "maxBackoff": "1s", "backoffMultiplier": 2,
            "retryableStatusCodes": ["UNAVAILABLE"]}}]}
          """);

  private Shop() {}

  public static MethodDescriptor<String, String> unary(String name) {
    return Methods.of(name, MethodDescriptor.MethodType.UNARY);
  }

  public static BindableService store() {
    return answering(QUERY, () -> "row");
  }

  public static BindableService orders(Channel store) {
    return answering(ORDER, () -> call(store, QUERY));
  }

  public static BindableService gateway(Channel orders) {
    return answering(CARD, () -> call(orders, ORDER));
  }

  public static BindableService answering(
      MethodDescriptor<String, String> method, Supplier<String> answer) {
    return () ->
        ServerServiceDefinition.builder(method.getServiceName())
            .addMethod(
                method,
                ServerCalls.asyncUnaryCall(
                    (request, response) -> {
                      try {
                        response.onNext(answer.get());
                        response.onCompleted();
                      } catch (RuntimeException e) {
                        response.onError(e);
                      }
                    }))
            .build();
  }

  public static String call(Channel channel, MethodDescriptor<String, String> method) {
    return ClientCalls.blockingUnaryCall(channel, method, CallOptions.DEFAULT, "7");
  }

  public static String call(
      Channel channel, MethodDescriptor<String, String> method, Deadline deadline) {
    return ClientCalls.blockingUnaryCall(
        channel, method, CallOptions.DEFAULT.withDeadline(deadline), "7");
  }
}
