package io.deadlinebudget.load.chain;

import com.google.common.primitives.Ints;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.IntStream;

/** The service that every hop offers: unary methods that take a number and return it. */
public final class Wire {
  public static final String SERVICE = "load.Work";

  /** It makes no garbage that the JIT would remove in some runs and not in others. */
  private static final MethodDescriptor.Marshaller<Integer> NUMBER =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(Integer value) {
          return new ByteArrayInputStream(Ints.toByteArray(value));
        }

        @Override
        public Integer parse(InputStream stream) {
          try {
            return Ints.fromByteArray(stream.readNBytes(Integer.BYTES));
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        }
      };

  private Wire() {}

  /** Returns that many different methods. */
  public static List<MethodDescriptor<Integer, Integer>> methods(int count) {
    return IntStream.range(0, count)
        .mapToObj(
            index ->
                MethodDescriptor.newBuilder(NUMBER, NUMBER)
                    .setType(MethodDescriptor.MethodType.UNARY)
                    .setFullMethodName(SERVICE + "/Method" + index)
                    .build())
        .toList();
  }

  /** Returns the service, with one handler for all of its methods. */
  public static ServerServiceDefinition service(
      List<MethodDescriptor<Integer, Integer>> methods,
      ServerCalls.UnaryMethod<Integer, Integer> handler) {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder(SERVICE);
    methods.forEach(method -> service.addMethod(method, ServerCalls.asyncUnaryCall(handler)));
    return service.build();
  }
}
