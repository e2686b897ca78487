package io.deadlinebudget.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;

/** Unary methods that take and return text. */
final class Calls {
  private static final MethodDescriptor.Marshaller<String> TEXT =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(String value) {
          return new ByteArrayInputStream(value.getBytes(UTF_8));
        }

        @Override
        public String parse(InputStream stream) {
          try {
            return new String(stream.readAllBytes(), UTF_8);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        }
      };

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
    return MethodDescriptor.newBuilder(TEXT, TEXT)
        .setType(MethodDescriptor.MethodType.UNARY)
        .setFullMethodName(fullName)
        .build();
  }
}
