package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A first attempt runs without the retry machinery, which must be able to take over at any point.
 */
class FirstAttemptTest extends VirtualRetries {

  private enum Step {
    NEW_CALL,
    START,
    REQUEST,
    SEND,
    HALF_CLOSE
  }

  @ParameterizedTest
  @EnumSource(names = {"START", "REQUEST", "SEND", "HALF_CLOSE"})
  void aRetryGetsTheWholeRequestWheneverTheFirstAttemptFails(Step when) {
    store.script = Backend.Served::succeed;
    ManagedChannel channel =
        channelThat(
            step -> {
              if (step == when && store.calls.size() == 1) {
                store.call(1).fail(DB_DOWN);
              }
            });

    Reply reply = Reply.get(channel, rig.within(1000));
    rig.advance(10);

    assertThat(store.call(2).messages).containsExactly("request");
    assertThat(reply.messages).containsExactly("answer 2");
    assertThat(reply.code()).isEqualTo(Code.OK);
    assertEndedOnce(reply, channel);
  }

  @Test
  void whatIsSentAfterTheRetryHasBegunReachesIt() {
    store.script = Backend.Served::succeed;
    ManagedChannel channel = channelThat(step -> {});
    Reply reply = Reply.start(channel, Methods.GET, rig.within(1000), new Metadata());
    store.call(1).fail(DB_DOWN);
    rig.advance(10);

    reply.finish("request").call.request(1);

    assertThat(store.call(2).messages).containsExactly("request");
    assertThat(reply.messages).containsExactly("answer 2");
    assertEndedOnce(reply, channel);
  }

  @ParameterizedTest
  @EnumSource(names = {"NEW_CALL", "START", "SEND", "HALF_CLOSE"})
  void anInterceptorThatThrowsEndsTheCallWithItsStatusAndNoRetry(Step when) {
    ManagedChannel channel = channelThat(throwingAt(when));

    Reply reply = Reply.get(channel, rig.within(1000));
    rig.advance(10);

    assertThat(reply.status().getDescription()).isEqualTo("no token");
    assertThat(store.calls)
        .hasSize(when == Step.NEW_CALL ? 0 : 1)
        .allMatch(Backend.Served::isCancelled);
    assertEndedOnce(reply, channel);
  }

  @Test
  void aHedgedAttemptThatThrowsOnceItHasStartedIsCancelledToo() {
    ManagedChannel channel = channelThat(throwingAt(Step.START), Configs.hedging(2, 50));

    Reply reply = Reply.get(channel, rig.within(1000));

    assertThat(reply.status().getDescription()).isEqualTo("no token");
    assertThat(store.call(1).isCancelled()).isTrue();
    assertEndedOnce(reply, channel);
  }

  @Test
  void aCancelThatOvertakesAMessageStillEndsTheCallAsCancelled() {
    Queue<Runnable> callbacks = new ArrayDeque<>();
    AtomicReference<Reply> reply = new AtomicReference<>();
    ManagedChannel channel =
        channelThat(
            step -> {
              if (step == Step.SEND) {
                reply.get().call.cancel("enough", null);
              }
            });
    reply.set(Reply.open(channel, Methods.GET, rig.within(1000).withExecutor(callbacks::add)));

    reply.get().call.sendMessage("request");
    read(callbacks);

    assertThat(reply.get().code()).isEqualTo(Code.CANCELLED);
    assertEndedOnce(reply.get(), channel);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallerThatCancelsAndWalksAwayFromAFailureLetsTheChannelTerminate(boolean hedged) {
    store.script = call -> call.fail(DB_DOWN);
    ManagedChannel channel = wrapped(hedged ? Configs.hedging(2, 50) : Configs.retrying(3, 5));
    // Nothing runs the callbacks of a blocking call that is no longer read.
    Reply reply = Reply.get(channel, CallOptions.DEFAULT.withExecutor(callback -> {}));

    reply.call.cancel("enough", null);

    assertThat(channel.shutdown().isTerminated()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailureThatNobodyReadsKeepsTheChannelOpenForOneSecond(boolean hedged) {
    store.script = call -> call.fail(DB_DOWN);
    ManagedChannel channel = wrapped(hedged ? Configs.hedging(2, 50) : Configs.retrying(3, 5));
    Queue<Runnable> callbacks = new ArrayDeque<>();
    Reply reply = Reply.get(channel, rig.within(5000).withExecutor(callbacks::add));
    channel.shutdown();
    rig.advance(999);
    assertThat(channel.isTerminated()).isFalse();

    rig.advance(51);

    assertThat(channel.isTerminated()).isTrue();
    read(callbacks);
    rig.advance(5);
    read(callbacks);
    assertThat(reply.status().getDescription()).contains("Channel shutdown", "db down");
    assertNothingIsLeft();
  }

  @Test
  void soDoesABackoffWhoseEndNobodyWaitsFor() {
    store.script = call -> call.fail(DB_DOWN);
    ManagedChannel channel = wrapped(Configs.retrying(3, 2000));
    Queue<Runnable> callbacks = new ArrayDeque<>();
    Reply.get(channel, rig.within(5000).withExecutor(callbacks::add));
    read(callbacks);
    channel.shutdown();
    rig.advance(2999);
    assertThat(channel.isTerminated()).isFalse();

    rig.advance(1);

    assertThat(channel.isTerminated()).isTrue();
  }

  @Test
  void aCallerThatReadsItsFailureLateStillGetsItsRetry() {
    store.script = call -> call.fail(DB_DOWN);
    Queue<Runnable> callbacks = new ArrayDeque<>();
    Reply reply =
        Reply.get(wrapped(Configs.retrying(3, 5)), rig.within(5000).withExecutor(callbacks::add));
    store.script = Backend.Served::succeed;
    rig.advance(2000);

    read(callbacks);
    rig.advance(5);
    read(callbacks);

    assertThat(reply.code()).isEqualTo(Code.OK);
    assertNothingIsLeft();
  }

  private static void read(Queue<Runnable> callbacks) {
    while (!callbacks.isEmpty()) {
      callbacks.remove().run();
    }
  }

  @Test
  void onceTheAnswerHasBegunWhatAnInterceptorThrowsReachesTheSender() {
    ManagedChannel channel = channelThat(throwingAt(Step.SEND));
    Reply reply = Reply.open(channel, Methods.GET, rig.within(1000));
    store.call(1).begin();

    assertThatThrownBy(() -> reply.finish("request")).hasMessageContaining("no token");

    assertThat(reply.code()).isEqualTo(Code.CANCELLED);
    assertEndedOnce(reply, channel);
  }

  @Test
  void aSuccessIsReportedAsOneAttempt() {
    store.script = Backend.Served::succeed;
    ManagedChannel channel = channelThat(step -> {});

    Reply reply = Reply.get(channel, rig.within(1000));

    assertThat(rig.heard.attempts).hasSize(1);
    assertThat(rig.heard.ended.get(0).outcome().attempts()).isEqualTo(1);
    assertEndedOnce(reply, channel);
  }

  private void assertEndedOnce(Reply reply, ManagedChannel channel) {
    assertThat(reply.closes).hasValue(1);
    assertNothingIsLeft();
    assertThat(channel.shutdown().isTerminated()).isTrue();
  }

  private static Consumer<Step> throwingAt(Step when) {
    return step -> {
      if (step == when) {
        throw Status.UNAVAILABLE.withDescription("no token").asRuntimeException();
      }
    };
  }

  private ManagedChannel channelThat(Consumer<Step> hook) {
    return channelThat(hook, Configs.retrying(3, 5));
  }

  /** Tells {@code hook} of each step beneath the wrapper: after a start, and before any other. */
  private ManagedChannel channelThat(Consumer<Step> hook, ServiceConfig config) {
    ClientInterceptor beneath =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            hook.accept(Step.NEW_CALL);
            return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
              @Override
              public void start(Listener<A> listener, Metadata headers) {
                super.start(listener, headers);
                hook.accept(Step.START);
              }

              @Override
              public void request(int messages) {
                hook.accept(Step.REQUEST);
                super.request(messages);
              }

              @Override
              public void sendMessage(Q message) {
                hook.accept(Step.SEND);
                super.sendMessage(message);
              }

              @Override
              public void halfClose() {
                hook.accept(Step.HALF_CLOSE);
                super.halfClose();
              }
            };
          }
        };
    DeadlineBudgets budgets = settings.build();
    Server server = rig.virtualServer(store.service());
    return rig.virtualChannel(
        server, builder -> budgets.configure(builder.intercept(beneath), config));
  }
}
