package io.deadlinebudget.spring;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.deadlinebudget.fixture.Methods;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.util.Map;

/** Unary methods that take and return text. */
final class Calls {
  private Calls() {}

  static ServerServiceDefinition service(
      String name, Map<String, ServerCalls.UnaryMethod<String, String>> methods) {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder(name);
    methods.forEach(
        (method, handler) ->
            service.addMethod(method(name + "/" + method), ServerCalls.asyncUnaryCall(handler)));
    return service.build();
  }

  static String call(Channel channel, String method, String request) {
    return ClientCalls.blockingUnaryCall(channel, method(method), CallOptions.DEFAULT, request);
  }

  static String callWithin(int seconds, Channel channel, String method, String request) {
    CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(seconds, SECONDS);
    return ClientCalls.blockingUnaryCall(channel, method(method), options, request);
  }

  static StatusRuntimeException failure(Channel channel, String method, String request) {
    return assertThrows(
        StatusRuntimeException.class, () -> callWithin(100, channel, method, request));
  }

  private static MethodDescriptor<String, String> method(String fullName) {
    return Methods.of(fullName, MethodDescriptor.MethodType.UNARY);
  }
}
