package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;

class StreamingRetryTest extends VirtualRetries {
  private static final RetrySettings RETRIES = RetrySettings.of(Configs.retrying(3, 10));

  private double buffered() {
    return rig.heard.level(Gauge.Kind.BUFFERED_BYTES);
  }

  @Test
  void messagesAreReplayedInOrderWithThoseSentDuringTheBackoff() {
    Reply reply = Reply.open(channel(RETRIES), Methods.UPLOAD, CallOptions.DEFAULT);
    reply.call.sendMessage("a");
    reply.call.sendMessage("b");
    store.call(1).fail(DB_DOWN);
    reply.call.sendMessage("c");
    rig.advance(10);

    reply.finish("d");

    assertThat(store.call(2).messages).containsExactly("a", "b", "c", "d");
    assertThat(store.call(2).halfClosed).isTrue();
  }

  @Test
  void theCallIsNotReadyDuringABackoffAndSaysWhenItIsAgain() {
    Reply reply = Reply.open(channel(RETRIES), Methods.CHAT, CallOptions.DEFAULT);
    reply.call.sendMessage("a");
    assertThat(reply.call.isReady()).isTrue();
    store.call(1).fail(DB_DOWN);
    assertThat(reply.call.isReady()).isFalse();
    assertThat(reply.call.getAttributes()).isEqualTo(Attributes.EMPTY);
    reply.readies.set(0);

    rig.advance(10);

    assertThat(reply.readies).hasPositiveValue();
    assertThat(reply.call.isReady()).isTrue();
    store.call(2).begin();
    assertThat(reply.call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR)).isNotNull();
  }

  @Test
  void aServerThatReadsSlowlyHoldsTheCallerBack() {
    store.demand = 1;
    Reply reply = Reply.open(channel(RETRIES), Methods.CHAT, CallOptions.DEFAULT);
    reply.call.sendMessage("a");
    assertThat(reply.call.isReady()).isFalse();
    reply.readies.set(0);

    store.call(1).call.request(1);

    assertThat(reply.readies).hasValue(1);
  }

  @Test
  void theCallersDemandIsReplayedAndNotExceeded() {
    Reply reply = Reply.start(channel(RETRIES), Methods.LIST, CallOptions.DEFAULT, new Metadata());
    reply.call.request(1);
    reply.finish("request");
    store.call(1).fail(DB_DOWN);
    reply.call.request(1);
    rig.advance(10);

    store.call(2).begin();
    List.of("a", "b", "c").forEach(store.call(2).call::sendMessage);
    assertThat(reply.messages).containsExactly("a", "b");
    reply.call.request(1);

    assertThat(reply.messages).containsExactly("a", "b", "c");
  }

  @Test
  void pastItsBufferACallCommitsAndGoesOn() {
    Reply reply =
        Reply.open(channel(RETRIES.withPerCallBuffer(20)), Methods.UPLOAD, CallOptions.DEFAULT);
    reply.call.sendMessage("0123456789");
    assertThat(buffered()).isEqualTo(15);

    reply.finish("0123456789", "more");
    assertThat(buffered()).isZero();
    store.call(1).fail(DB_DOWN);

    assertThat(store.call(1).messages).hasSize(3);
    assertThat(reply.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(rig.heard.reasons()).containsExactly(Reason.COMMITTED);
  }

  @Test
  void aBufferThatFillsDuringABackoffMakesTheNextAttemptTheLast() {
    Reply reply =
        Reply.open(channel(RETRIES.withPerCallBuffer(20)), Methods.UPLOAD, CallOptions.DEFAULT);
    store.call(1).fail(DB_DOWN);
    reply.finish("0123456789", "0123456789");
    rig.advance(10);

    store.call(2).fail(DB_DOWN);

    assertThat(store.call(2).messages).hasSize(2);
    assertThat(rig.heard.reasons()).containsExactly(Reason.ALLOWED, Reason.COMMITTED);
    assertNothingIsLeft();
  }

  @Test
  void theChannelsBufferIsSharedAndComesBack() {
    Channel channel = channel(RETRIES.withPerChannelBuffer(20));
    Reply.get(channel, rig.within(1000));
    Reply.get(channel, rig.within(1000));

    store.call(2).fail(DB_DOWN);
    store.call(1).succeed();
    Reply.get(channel, rig.within(1000));
    store.call(3).fail(DB_DOWN);

    assertThat(rig.heard.reasons()).containsExactly(Reason.COMMITTED, Reason.ALLOWED);
  }

  @Test
  void aCommittedStreamKeepsNoMessage() {
    Reply reply = Reply.open(channel(RETRIES), Methods.CHAT, CallOptions.DEFAULT);
    java.lang.ref.Reference<String> before = send(reply);
    store.call(1).begin();
    java.lang.ref.Reference<String> after = send(reply);

    for (int tries = 0; tries < 20 && !(before.refersTo(null) && after.refersTo(null)); tries++) {
      System.gc();
    }

    assertThat(buffered()).isZero();
    assertThat(before.get()).isNull();
    assertThat(after.get()).isNull();
    assertThat(reply.isClosed()).isFalse();
  }

  private static java.lang.ref.Reference<String> send(Reply reply) {
    String message = "x".repeat(100);
    reply.call.sendMessage(message);
    return new java.lang.ref.WeakReference<>(message);
  }

  @Test
  void hedgesOfAStreamEachGetEveryMessage() {
    Reply reply = Reply.open(channel(Configs.hedging(2, 50)), Methods.CHAT, CallOptions.DEFAULT);
    reply.call.sendMessage("a");
    rig.advance(50);
    reply.call.sendMessage("b");
    store.call(2).begin();

    reply.finish("c");

    assertThat(store.call(1).messages).containsExactly("a", "b");
    assertThat(store.call(2).messages).containsExactly("a", "b", "c");
  }

  @Test
  void aListenerThatThrowsCancelsItsCallAsInPlainGrpc() {
    CompletableFuture<Status> closed = new CompletableFuture<>();
    ClientCall<String, String> call = channel(RETRIES).newCall(Methods.CHAT, CallOptions.DEFAULT);
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onMessage(String message) {
            throw new IllegalStateException("cannot read");
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            closed.complete(status);
          }
        },
        new Metadata());
    call.request(1);

    store.call(1).succeed();

    assertThat(closed.join().getCode()).isEqualTo(Code.CANCELLED);
    assertThat(closed.join().getCause()).hasMessage("cannot read");
  }

  @Test
  void misuseIsRefusedAsInPlainGrpc() {
    Channel channel = channel(RETRIES);
    Reply finished = Reply.get(channel, CallOptions.DEFAULT);

    assertThatIllegalStateException().isThrownBy(() -> finished.call.sendMessage("more"));
    assertThatIllegalStateException()
        .isThrownBy(() -> channel.newCall(Methods.GET, CallOptions.DEFAULT).request(1));
    assertThatIllegalArgumentException().isThrownBy(() -> finished.call.request(-1));
  }

  @Test
  void aFirstAttemptsCallbacksStayOnTheChannelsExecutor() {
    Queue<Runnable> elsewhere = new ConcurrentLinkedQueue<>();
    settings.executor(elsewhere::add);
    store.demand = 3;
    ClientCall<String, String> call = channel(RETRIES).newCall(Methods.CHAT, CallOptions.DEFAULT);

    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onReady() {
            while (call.isReady()) {
              call.sendMessage("a");
            }
          }
        },
        new Metadata());

    assertThat(store.call(1).messages).hasSize(3);
    assertThat(elsewhere).isEmpty();
  }

  @Test
  void measuringAMessageDoesNotUseItUp() {
    InputStream once =
        new SequenceInputStream(
            Methods.GET.streamRequest("pay"), Methods.GET.streamRequest("load")) {
          @Override
          public void close() {}
        };
    MethodDescriptor.Marshaller<String> oneShot =
        new MethodDescriptor.Marshaller<>() {
          @Override
          public InputStream stream(String value) {
            return once;
          }

          @Override
          public String parse(InputStream stream) {
            throw new UnsupportedOperationException();
          }
        };
    var method = Methods.GET.toBuilder().setRequestMarshaller(oneShot).build();

    Reply.open(channel(RETRIES), method, CallOptions.DEFAULT).finish("ignored");

    assertThat(store.call(1).messages).containsExactly("payload");
  }
}
