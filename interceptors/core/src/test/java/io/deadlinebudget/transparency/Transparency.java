package io.deadlinebudget.transparency;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** While nothing expires, calls on Netty behave alike in every {@link Setup}. */
@ParameterizedClass
@EnumSource(Setup.class)
abstract class Transparency {
  static final Metadata.Key<String> PREVIOUS_ATTEMPTS = key("grpc-previous-rpc-attempts");

  @RegisterExtension final Rig rig = new Rig();
  @Parameter Setup setup;
  Server server;

  ManagedChannel connect(ServerServiceDefinition service) {
    return connect(builder -> {}, service);
  }

  ManagedChannel connect(Consumer<ServerBuilder<?>> more, ServerServiceDefinition service) {
    server = rig.server(Transport.NETTY, more.andThen(this::install), service);
    return rig.channel(server, builder -> setup.install(rig, builder));
  }

  void install(ServerBuilder<?> builder) {
    setup.install(rig, builder);
    builder.intercept(
        new ServerInterceptor() {
          @Override
          public <Q, A> ServerCall.Listener<Q> interceptCall(
              ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            if (!isTurnedAway(headers)) {
              return next.startCall(call, headers);
            }
            call.close(Status.UNAVAILABLE.withDescription("first attempt"), new Metadata());
            return new ServerCall.Listener<>() {};
          }
        });
  }

  boolean isTurnedAway(Metadata headers) {
    return setup.replays() && !headers.containsKey(PREVIOUS_ATTEMPTS);
  }

  static Reply open(ManagedChannel channel, MethodDescriptor<String, String> method) {
    return Reply.open(channel, method, CallOptions.DEFAULT);
  }

  static void assertAnswered(Reply reply, String... messages) {
    assertThat(reply.code()).as("%s", reply.status()).isEqualTo(Status.Code.OK);
    assertThat(reply.messages).containsExactly(messages);
    assertThat(reply.closes).hasValue(1);
  }

  /** Serves {@link Methods#CHAT}: echoes each message, and tells how the stream ended. */
  static ServerServiceDefinition chat(Consumer<Status.Code> ending) {
    return Handlers.service(
        Methods.CHAT,
        ServerCalls.asyncBidiStreamingCall(
            answers ->
                observer(
                    answers::onNext,
                    code -> {
                      ending.accept(code);
                      if (code == Status.Code.OK) {
                        answers.onCompleted();
                      }
                    })));
  }

  static StreamObserver<String> observer(Consumer<String> next, Consumer<Status.Code> ending) {
    return new StreamObserver<>() {
      @Override
      public void onNext(String message) {
        next.accept(message);
      }

      @Override
      public void onError(Throwable failure) {
        ending.accept(Status.fromThrowable(failure).getCode());
      }

      @Override
      public void onCompleted() {
        ending.accept(Status.Code.OK);
      }
    };
  }

  static <T> T take(BlockingQueue<T> queue) throws InterruptedException {
    T next = queue.poll(30, TimeUnit.SECONDS);
    assertThat(next).as("the next event").isNotNull();
    return next;
  }

  /** Returns text in which a lost or misplaced piece would show. */
  static String text(int length) {
    return new Random(length)
        .ints(length, 'a', 'z' + 1)
        .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
        .toString();
  }

  static Metadata.Key<String> key(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }
}
