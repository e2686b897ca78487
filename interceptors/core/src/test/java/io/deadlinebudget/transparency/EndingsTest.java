package io.deadlinebudget.transparency;

import static io.deadlinebudget.fixture.Handlers.answering;
import static io.deadlinebudget.fixture.Handlers.service;
import static io.deadlinebudget.fixture.Methods.CHAT;
import static io.deadlinebudget.fixture.Methods.GET;
import static io.deadlinebudget.fixture.Methods.PUT;
import static io.deadlinebudget.fixture.Methods.UPLOAD;
import static io.grpc.CallOptions.DEFAULT;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class EndingsTest extends Transparency {
  private final BlockingQueue<Object> atServer = new LinkedBlockingQueue<>();

  @Test
  void aCallCancelledRightAfterItBeganKeepsTheCallersReason() {
    ServerCalls.ClientStreamingMethod<String, String> upload =
        answer -> observer(message -> {}, code -> {});
    Reply reply =
        open(connect(service(UPLOAD, ServerCalls.asyncClientStreamingCall(upload))), UPLOAD);
    Exception cause = new Exception("why");
    reply.call.cancel("changed my mind", cause);
    assertThat(reply.code()).isEqualTo(Status.Code.CANCELLED);
    assertThat(reply.status().getDescription()).isEqualTo("changed my mind");
    assertThat(reply.status().getCause()).isSameAs(cause);
    assertThat(reply.messages).isEmpty();
  }

  @Test
  void aCancelAfterTheFirstAnswerReachesBothSides() throws Exception {
    BlockingQueue<Object> atClient = new LinkedBlockingQueue<>();
    ClientCall<String, String> call = connect(chat(atServer::add)).newCall(CHAT, DEFAULT);
    ClientCalls.asyncBidiStreamingCall(call, observer(atClient::add, atClient::add)).onNext("a");
    assertThat(take(atClient)).isEqualTo("a");
    call.cancel("enough", null);
    assertThat(take(atClient)).isEqualTo(Status.Code.CANCELLED);
    assertThat(take(atServer)).isEqualTo(Status.Code.CANCELLED);
  }

  @Test
  void cancellingTheCallersContextCancelsTheHandlers() throws Exception {
    ManagedChannel channel =
        connect(
            Handlers.get(
                (request, answer) -> {
                  Context.current().addListener(unused -> atServer.add("context"), Runnable::run);
                  ((ServerCallStreamObserver<String>) answer)
                      .setOnCancelHandler(() -> atServer.add("handler"));
                  atServer.add("running");
                }));
    try (Context.CancellableContext caller = Context.current().withCancellation()) {
      Reply reply = caller.call(() -> Reply.get(channel, DEFAULT));
      assertThat(take(atServer)).isEqualTo("running");
      caller.cancel(null);
      assertThat(reply.code()).isEqualTo(Status.Code.CANCELLED);
      assertThat(List.of(take(atServer), take(atServer))).containsOnly("context", "handler");
    }
  }

  @Test
  void anUnknownMethodOrServiceIsUnimplemented() {
    ManagedChannel channel = connect(answering(request -> request));
    for (var method : List.of(PUT, Methods.of("shop.Nobody/Chat", MethodType.BIDI_STREAMING))) {
      Status status = open(channel, method).finish("a").status();
      assertThat(status.getCode()).isEqualTo(Status.Code.UNIMPLEMENTED);
      assertThat(status.getDescription())
          .isEqualTo("Method not found: " + method.getFullMethodName());
    }
  }

  @Test
  void aMethodThatTheServiceLeftOutIsUnimplemented() {
    ManagedChannel channel =
        connect(
            Handlers.get(
                (request, answer) -> ServerCalls.asyncUnimplementedUnaryCall(GET, answer)));
    assertThat(Reply.get(channel, DEFAULT).code()).isEqualTo(Status.Code.UNIMPLEMENTED);
  }

  @Test
  void aUnaryCallWithNoRequestIsRefused() {
    ManagedChannel channel = connect(answering(request -> request));
    var asStream = GET.toBuilder().setType(MethodType.CLIENT_STREAMING).build();
    Status none = open(channel, asStream).finish().status();
    assertThat(none.getCode()).isEqualTo(Status.Code.INTERNAL);
    assertThat(none.getDescription()).isEqualTo("Half-closed without a request");
  }

  @Test
  void whatAHandlerThrowsIsUnknownAndStaysOnTheServer() {
    Logger grpc = Logger.getLogger("io.grpc.internal.SerializingExecutor");
    Level before = grpc.getLevel();
    grpc.setLevel(Level.OFF);
    rig.afterwards(() -> grpc.setLevel(before));
    ManagedChannel channel =
        connect(
            answering(
                request -> {
                  throw Status.NOT_FOUND.withDescription("secret").asRuntimeException();
                }));
    Status status = Reply.get(channel, DEFAULT).status();
    assertThat(status.getCode()).isEqualTo(Status.Code.UNKNOWN);
    assertThat(status.getDescription()).doesNotContain("secret");
  }

  @Test
  void aServerMayEndAStreamThatTheClientHasLeftOpen() {
    ServerCalls.BidiStreamingMethod<String, String> once =
        answers -> observer(message -> Handlers.reply(answers, message), code -> {});
    Reply reply = open(connect(service(CHAT, ServerCalls.asyncBidiStreamingCall(once))), CHAT);
    reply.call.sendMessage("a");
    assertAnswered(reply, "a");
    assertAnswered(reply.finish("too late"), "a");
  }

  @Test
  void aCallUnderWayOutlivesAGracefulShutdownOfBothSides() throws Exception {
    BlockingQueue<StreamObserver<String>> held = new LinkedBlockingQueue<>();
    ManagedChannel channel = connect(Handlers.get((request, answer) -> held.add(answer)));
    Reply reply = Reply.get(channel, DEFAULT);
    StreamObserver<String> answer = take(held);
    server.shutdown();
    channel.shutdown();
    Handlers.reply(answer, "late");
    assertAnswered(reply, "late");
    assertThat(channel.awaitTermination(30, SECONDS)).isTrue();
    assertThat(server.awaitTermination(30, SECONDS)).isTrue();
  }
}
