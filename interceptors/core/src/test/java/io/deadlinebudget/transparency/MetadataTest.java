package io.deadlinebudget.transparency;

import static io.deadlinebudget.fixture.Handlers.answering;
import static io.deadlinebudget.fixture.Handlers.service;
import static io.deadlinebudget.fixture.Methods.CHAT;
import static io.deadlinebudget.fixture.Methods.GET;
import static io.grpc.CallOptions.DEFAULT;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Any;
import com.google.protobuf.StringValue;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class MetadataTest extends Transparency {
  private static final Metadata.Key<String> TEXT = key("x-note");
  private static final Metadata.Key<byte[]> BYTES =
      Metadata.Key.of("x-note-bin", Metadata.BINARY_BYTE_MARSHALLER);
  private static final byte[] VALUE = {0, -1, 10, 13, -85};

  @Test
  void headersAndTrailersOfAUnaryCallArriveAndNoneIsAdded() throws Exception {
    assertMetadataIsEchoed(GET);
  }

  @Test
  void headersAndTrailersOfAStreamArriveAndNoneIsAdded() throws Exception {
    assertMetadataIsEchoed(CHAT);
  }

  @Test
  void everyFailureKeepsItsCodeDescriptionAndTrailers() {
    ManagedChannel channel =
        connect(
            Handlers.get(
                (code, answer) ->
                    answer.onError(
                        Status.fromCode(Status.Code.valueOf(code))
                            .withDescription("as asked")
                            .asException(notes()))));
    for (Status.Code code : EnumSet.complementOf(EnumSet.of(Status.Code.OK))) {
      Reply reply = open(channel, GET).finish(code.name());
      assertThat(reply.code()).isEqualTo(code);
      assertThat(reply.headers).as("headers of a trailers-only answer").isNull();
      assertNotes(reply.trailers());
      if (code == Status.Code.DEADLINE_EXCEEDED) {
        // The one failure to which the library adds something: a verdict.
        assertThat(reply.status().getDescription()).contains("as asked");
      } else {
        assertThat(reply.status().getDescription()).isEqualTo("as asked");
        assertThat(ownKeys(reply.trailers())).containsOnly("x-note", "x-note-bin");
      }
    }
  }

  @Test
  void aDescriptionKeepsItsWhitespaceAndUnusualCharacters() {
    String description = "\t\n 100% of\r\nnaïve ☂ and 🧾, %41 \t\n";
    ManagedChannel channel =
        connect(
            Handlers.get(
                (request, answer) ->
                    answer.onError(Status.UNKNOWN.withDescription(request).asException())));
    assertThat(open(channel, GET).finish(description).status().getDescription())
        .isEqualTo(description);
  }

  @Test
  void statusDetailsArriveAfterPartOfAStream() {
    com.google.rpc.Status rich =
        com.google.rpc.Status.newBuilder()
            .setCode(Status.Code.UNAVAILABLE.value())
            .setMessage("sold out")
            .addDetails(Any.pack(StringValue.of("größe")))
            .build();
    ServerCalls.BidiStreamingMethod<String, String> chat =
        answers ->
            observer(answers::onNext, code -> answers.onError(StatusProto.toStatusException(rich)));
    ManagedChannel channel = connect(service(CHAT, ServerCalls.asyncBidiStreamingCall(chat)));
    Reply reply = open(channel, CHAT).finish("a", "b");
    assertThat(StatusProto.fromStatusAndTrailers(reply.status(), reply.trailers())).isEqualTo(rich);
    assertThat(reply.messages).containsExactly("a", "b");
  }

  @Test
  void theHandlerSeesTheCallersDeadline() {
    ManagedChannel channel =
        connect(answering(request -> "" + Context.current().getDeadline().timeRemaining(SECONDS)));
    String left =
        ClientCalls.blockingUnaryCall(channel, GET, DEFAULT.withDeadlineAfter(10, MINUTES), "");
    assertThat(Long.parseLong(left)).isBetween(540L, 600L);
  }

  @Test
  void callbacksRunOnTheCallsExecutorAndInTheCallersContext() throws Exception {
    Context.Key<String> user = Context.key("user");
    ThreadLocal<String> executor = new ThreadLocal<>();
    BlockingQueue<String> seen = new LinkedBlockingQueue<>();
    ManagedChannel channel = connect(answering(request -> request));
    var options =
        DEFAULT.withExecutor(
            task ->
                new Thread(
                        () -> {
                          executor.set("own");
                          task.run();
                        })
                    .start());
    Runnable note = () -> seen.add(user.get() + " " + executor.get());
    Context.current()
        .withValue(user, "ada")
        .run(
            () ->
                ClientCalls.asyncUnaryCall(
                    channel.newCall(GET, options),
                    "a",
                    observer(message -> note.run(), code -> note.run())));
    assertThat(List.of(take(seen), take(seen))).containsOnly("ada own");
  }

  private void assertMetadataIsEchoed(MethodDescriptor<String, String> method) throws Exception {
    BlockingQueue<Metadata> received = new LinkedBlockingQueue<>();
    ServerCallHandler<String, String> echo =
        (call, headers) -> {
          received.add(headers);
          call.request(2);
          return new ServerCall.Listener<>() {
            @Override
            public void onHalfClose() {
              call.sendHeaders(notes());
              call.sendMessage("answer");
              call.close(Status.OK, notes());
            }
          };
        };
    ManagedChannel channel = connect(service(method, echo));
    Reply reply = Reply.start(channel, method, DEFAULT.withDeadlineAfter(1, MINUTES), notes());
    reply.call.request(2);
    assertAnswered(reply.finish("request"), "answer");
    Metadata request = take(received);
    request.discardAll(Metadata.Key.of("deadline-budget-caller", Metadata.ASCII_STRING_MARSHALLER));
    for (Metadata metadata : List.of(request, reply.headers, reply.trailers())) {
      assertNotes(metadata);
      assertThat(ownKeys(metadata)).containsOnly("x-note", "x-note-bin");
    }
  }

  private static Metadata notes() {
    Metadata notes = new Metadata();
    notes.put(TEXT, "first, with a comma");
    notes.put(TEXT, "second");
    notes.put(BYTES, VALUE);
    return notes;
  }

  private static void assertNotes(Metadata metadata) {
    assertThat(metadata.getAll(TEXT)).containsExactly("first, with a comma", "second");
    assertThat(metadata.getAll(BYTES)).containsExactly(VALUE);
  }

  /** Returns the keys, less those that gRPC sets by itself. */
  private static Set<String> ownKeys(Metadata metadata) {
    Set<String> keys = new HashSet<>(metadata.keys());
    keys.removeAll(
        Set.of(
            "content-type",
            "user-agent",
            "grpc-timeout",
            "grpc-encoding",
            "grpc-accept-encoding",
            PREVIOUS_ATTEMPTS.name()));
    return keys;
  }
}
