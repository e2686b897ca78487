package io.deadlinebudget.transparency;

import static io.deadlinebudget.fixture.Handlers.answering;
import static io.deadlinebudget.fixture.Handlers.service;
import static io.deadlinebudget.fixture.Methods.CHAT;
import static io.deadlinebudget.fixture.Methods.GET;
import static io.deadlinebudget.fixture.Methods.LIST;
import static io.deadlinebudget.fixture.Methods.UPLOAD;
import static io.grpc.CallOptions.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MessagesTest extends Transparency {
  private static final String[] PARTS =
      Stream.of(27_000, 0, 9, 1_800, 46_000).map(Transparency::text).toArray(String[]::new);

  @Test
  void theSetupIsReallyInThePathOfTheCall() throws Exception {
    assertAnswered(open(connect(answering(request -> request)), GET).finish("a"), "a");
    int hops = setup.isPlain() ? 0 : 1;
    assertThat(rig.heard.awaitEnded(Hop.Kind.INBOUND, hops)).hasSize(hops);
    assertThat(rig.heard.ended(Hop.Kind.OUTBOUND))
        .hasSize(hops)
        .allMatch(end -> end.outcome().attempts() == (setup.replays() ? 2 : 1));
  }

  @Test
  void anEmptyMessageIsAMessage() {
    assertAnswered(open(connect(answering(request -> request)), GET).finish(""), "");
  }

  @Test
  void largeMessagesArriveWhole() {
    ManagedChannel channel = connect(answering(request -> request + request));
    String request = text(300_000);
    assertThat(ClientCalls.blockingUnaryCall(channel, GET, DEFAULT, request))
        .isEqualTo(request + request);
  }

  @Test
  void aRequestLargerThanTheRetryBufferGetsOneAttempt() {
    String request = "x".repeat(2_000_000);
    Reply reply = open(connect(answering(got -> "" + got.length())), GET).finish(request);
    // A first attempt that is turned away before the message is sent may still be repeated.
    if (!setup.replays() || reply.code() != Status.Code.UNAVAILABLE) {
      assertAnswered(reply, "2000000");
    }
  }

  @Test
  void anAnswerOverTheCallsSizeLimitIsRefused() {
    ManagedChannel channel = connect(answering(request -> text(2_000)));
    Reply reply = Reply.get(channel, DEFAULT.withMaxInboundMessageSize(1_000));
    assertThat(reply.code()).isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
    assertThat(reply.messages).isEmpty();
  }

  @Test
  void concurrentCallsGetTheirOwnAnswers() {
    ManagedChannel channel = connect(answering(request -> request));
    List<Reply> replies =
        IntStream.range(0, Setup.CALLS_AT_ONCE)
            .mapToObj(i -> open(channel, GET).finish(text(10_000 + i)))
            .toList();
    for (int i = 0; i < replies.size(); i++) {
      assertAnswered(replies.get(i), text(10_000 + i));
    }
  }

  @Test
  void aClientStreamArrivesInOrder() {
    List<String> received = new ArrayList<>();
    ServerCalls.ClientStreamingMethod<String, String> upload =
        answer ->
            observer(received::add, code -> Handlers.reply(answer, String.join("|", received)));
    ManagedChannel channel = connect(service(UPLOAD, ServerCalls.asyncClientStreamingCall(upload)));
    assertAnswered(open(channel, UPLOAD).finish(PARTS), String.join("|", PARTS));
  }

  @Test
  void aServerStreamArrivesInOrder() {
    ManagedChannel channel =
        connect(service(LIST, ServerCalls.asyncServerStreamingCall(MessagesTest::sendParts)));
    assertThat(ClientCalls.blockingServerStreamingCall(channel, LIST, DEFAULT, "all"))
        .toIterable()
        .containsExactly(PARTS);
  }

  @Test
  void eachPingIsAnsweredBeforeTheNextIsSent() throws Exception {
    Reply reply = open(connect(chat(code -> {})), CHAT);
    for (String ping : PARTS) {
      reply.call.sendMessage(ping);
      reply.awaitNextMessage();
    }
    assertAnswered(reply.finish(), PARTS);
  }

  @Test
  void aStreamWithNoMessagesEndsWell() {
    assertAnswered(open(connect(chat(code -> {})), CHAT).finish());
  }

  @Test
  void aClientThatDoesNotReadHoldsTheServerBack() {
    int total = 64;
    String chunk = "x".repeat(64 * 1024);
    AtomicInteger sent = new AtomicInteger();
    CountDownLatch heldBack = new CountDownLatch(1);
    ServerCalls.ServerStreamingMethod<String, String> list =
        (request, observer) -> {
          ServerCallStreamObserver<String> answers = (ServerCallStreamObserver<String>) observer;
          answers.setOnReadyHandler(
              () -> {
                while (answers.isReady() && sent.get() < total) {
                  answers.onNext(chunk);
                  if (sent.incrementAndGet() == total) {
                    answers.onCompleted();
                  }
                }
                heldBack.countDown();
              });
        };
    ManagedChannel channel = connect(service(LIST, ServerCalls.asyncServerStreamingCall(list)));
    Reply reply = Reply.start(channel, LIST, DEFAULT, new Metadata()).finish("all");

    Handlers.await(heldBack);
    assertThat(sent).hasValueLessThan(total);
    assertThat(reply.messages).isEmpty();

    reply.call.request(total);
    assertThat(reply.code()).isEqualTo(Status.Code.OK);
    assertThat(reply.messages).hasSize(total);
  }

  @Test
  void messagesAreCompressedOneByOneAsEachSideAsks() throws Exception {
    BlockingQueue<String> wire = new LinkedBlockingQueue<>();
    ServerCalls.BidiStreamingMethod<String, String> chat =
        observer -> {
          ServerCallStreamObserver<String> answers = (ServerCallStreamObserver<String>) observer;
          answers.setCompression("gzip");
          return observer(
              message -> {
                answers.setMessageCompression(message.startsWith("b"));
                answers.onNext(message);
              },
              code -> answers.onCompleted());
        };
    ManagedChannel channel =
        connect(
            builder -> builder.addStreamTracerFactory(sizes(wire)),
            service(CHAT, ServerCalls.asyncBidiStreamingCall(chat)));
    String first = "a".repeat(20_000);
    String second = "b".repeat(20_000);

    Reply reply = Reply.open(channel, CHAT, DEFAULT.withCompression("gzip"));
    reply.call.sendMessage(first);
    assertThat(List.of(take(wire), take(wire))).containsExactly("in small", "out whole");
    reply.call.setMessageCompression(false);
    reply.finish(second);
    assertThat(List.of(take(wire), take(wire))).containsExactly("in whole", "out small");
    assertAnswered(reply, first, second);
  }

  @Test
  void aUnaryCallIsCompressedBothWays() throws Exception {
    BlockingQueue<String> wire = new LinkedBlockingQueue<>();
    ManagedChannel channel =
        connect(
            builder -> builder.addStreamTracerFactory(sizes(wire)),
            Handlers.get(
                (request, answer) -> {
                  ((ServerCallStreamObserver<String>) answer).setCompression("gzip");
                  Handlers.reply(answer, request);
                }));
    String request = "a".repeat(20_000);
    assertAnswered(
        Reply.open(channel, GET, DEFAULT.withCompression("gzip")).finish(request), request);
    assertThat(List.of(take(wire), take(wire))).containsExactly("in small", "out small");
  }

  @Test
  void anUnknownCompressorFailsTheCall() {
    Reply reply =
        Reply.get(connect(answering(request -> "")), DEFAULT.withCompression("none-such"));
    assertThat(reply.code()).isEqualTo(Status.Code.INTERNAL);
    assertThat(reply.status().getDescription()).contains("none-such");
  }

  private static void sendParts(String request, StreamObserver<String> answers) {
    Stream.of(PARTS).forEach(answers::onNext);
    answers.onCompleted();
  }

  private static ServerStreamTracer.Factory sizes(BlockingQueue<String> wire) {
    return new ServerStreamTracer.Factory() {
      @Override
      public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
        return new ServerStreamTracer() {
          @Override
          public void inboundMessageRead(int number, long onWire, long uncompressed) {
            wire.add(onWire < 1_000 ? "in small" : "in whole");
          }

          @Override
          public void outboundMessageSent(int number, long onWire, long uncompressed) {
            wire.add(onWire < 1_000 ? "out small" : "out whole");
          }
        };
      }
    };
  }
}
