package com.example.released;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.testing.Chain;
import io.grpc.BindableService;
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
import java.util.function.Supplier;

/** The program's services and stubs, which send and answer text. */
final class Shop {
  static final String ORDER = "shop.Orders/GetOrder";
  static final String QUERY = "shop.Store/Query";

  static final ServiceConfig THREE_ATTEMPTS =
      ServiceConfig.parse(
          """
          {"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3,
            "initialBackoff": "0.02s", "maxBackoff": "1s", "backoffMultiplier": 2,
            "retryableStatusCodes": ["UNAVAILABLE"]}}]}
          """);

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

  private Shop() {}

  /** Returns a unary method, marked as generated code marks it so that metrics show its name. */
  static MethodDescriptor<String, String> method(String name) {
    return MethodDescriptor.newBuilder(TEXT, TEXT)
        .setFullMethodName(name)
        .setType(MethodDescriptor.MethodType.UNARY)
        .setSampledToLocalTracing(true)
        .build();
  }

  static BindableService store() {
    return answering(QUERY, () -> "row");
  }

  static BindableService orders(Channel store) {
    return answering(ORDER, () -> call(store, QUERY));
  }

  static BindableService answering(String name, Supplier<String> answer) {
    MethodDescriptor<String, String> method = method(name);
    ServerCalls.UnaryMethod<String, String> handler =
        (request, response) -> {
          try {
            response.onNext(answer.get());
            response.onCompleted();
          } catch (StatusRuntimeException e) {
            response.onError(e);
          }
        };
    return () ->
        ServerServiceDefinition.builder(method.getServiceName())
            .addMethod(method, ServerCalls.asyncUnaryCall(handler))
            .build();
  }

  static String call(Channel channel, String name) {
    return ClientCalls.blockingUnaryCall(channel, method(name), CallOptions.DEFAULT, "7");
  }

  static String callWithin(Chain chain, long millis, Channel channel, String name) {
    CallOptions options = CallOptions.DEFAULT.withDeadline(chain.deadlineAfter(ofMillis(millis)));
    return ClientCalls.blockingUnaryCall(channel, method(name), options, "7");
  }

  static StatusRuntimeException failure(Runnable call) {
    StatusRuntimeException failure = catchThrowableOfType(StatusRuntimeException.class, call::run);
    assertThat(failure).as("the call's failure").isNotNull();
    return failure;
  }

  static HopPolicy cap(long millis) {
    return HopPolicy.defaults().withCap(ofMillis(millis));
  }
}
