package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallCredentials;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.stub.MetadataUtils;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryTest extends VirtualRetries {
  private static final RetryBudget LOW = RetryBudget.defaults().withInitialTokens(3);
  private static final Metadata.Key<String> AUTHORIZATION = Backend.key("authorization");

  @Test
  void aCancelKeepsItsReasonThoughARetryableFailureIsOnItsWay() {
    Queue<Runnable> callbacks = new ArrayDeque<>();
    store.script = call -> call.fail(DB_DOWN);
    Reply reply =
        Reply.get(
            channel(Configs.retrying(3, 10)), CallOptions.DEFAULT.withExecutor(callbacks::add));
    assertThat(store.calls).hasSize(1);

    reply.call.cancel("changed my mind", null);
    for (Runnable callback; (callback = callbacks.poll()) != null; ) {
      callback.run();
    }

    assertThat(reply.code()).isEqualTo(Status.Code.CANCELLED);
    assertThat(reply.status().getDescription()).isEqualTo("changed my mind");
  }

  @Test
  void attemptsBackOffShareOneDeadlineAndSayHowManyCameBefore() {
    store.script = call -> call.fail(DB_DOWN);

    Reply reply = Reply.get(channel(Configs.retrying(4, 100)), rig.within(1000));
    rig.advance(700);

    assertThat(store.calls).extracting(c -> c.received).containsExactly(1000L, 900L, 700L, 300L);
    assertThat(store.calls)
        .extracting(call -> call.headers.get(Backend.PREVIOUS))
        .containsExactly(null, "1", "2", "3");
    assertThat(reply.status().getDescription()).isEqualTo("db down");
    assertThat(rig.heard.reasons()).endsWith(Reason.ALLOWED, Reason.ATTEMPTS_EXHAUSTED);
    assertThat(rig.heard.ended.get(0).outcome().attempts()).isEqualTo(4);
    assertNothingIsLeft();
  }

  @ParameterizedTest
  @CsvSource({"0, 80", "0.5, 100", "0.999999, 119"})
  void jitterSpreadsTheBackoffByAFifthEachWay(double random, long millis) {
    settings.random(() -> random);

    Reply.get(channel(Configs.retrying(2, 100)), rig.within(1000));
    store.call(1).fail(DB_DOWN);

    assertThat(rig.heard.decisions.get(0).delay().toMillis()).isEqualTo(millis);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBackoffOrPushbackPastTheDeadlineGivesTheRealStatusAtOnce(boolean pushback) {
    Reply reply = Reply.get(channel(Configs.retrying(3, pushback ? 1 : 2000)), rig.within(10_000));
    rig.advance(9000);

    store.call(1).fail(DB_DOWN, pushback ? new String[] {"2000"} : new String[0]);

    assertThat(reply.isClosed()).isTrue();
    assertThat(reply.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(rig.heard.reasons()).containsExactly(Reason.CANNOT_FINISH);
    assertThat(tokens()).isEqualTo(19);
  }

  @Test
  void aRetryMustLeaveTheMethodsMinimum() {
    settings.outbound(HopPolicy.defaults().withMinimum(ofMillis(95)));
    store.script = call -> call.fail(DB_DOWN);

    Reply.get(channel(Configs.retrying(3, 10)), rig.within(100));

    assertThat(rig.heard.reasons()).containsExactly(Reason.CANNOT_FINISH);
  }

  @Test
  void onALowBudgetARetryMustLeaveTheQuickestRecentLatencyUntilThatExpires() {
    settings.retryBudget(LOW);
    Channel channel = afterSuccessesOf(200, 200, 200);

    Reply.get(channel, rig.within(250));
    rig.advance(10_000);
    Reply.get(channel, rig.within(250));

    assertThat(rig.heard.reasons()).containsExactly(Reason.CANNOT_FINISH, Reason.ALLOWED);
  }

  @Test
  void slowSuccessesRefuseNoRetryIfOneWasQuick() {
    settings.retryBudget(LOW);
    Reply.get(afterSuccessesOf(5, 200, 200, 200, 200), rig.within(250));

    assertThat(rig.heard.reasons()).containsExactly(Reason.ALLOWED);
  }

  @Test
  void aCallThatNeverHadTheTimeThatOthersTookIsNotHeldToIt() {
    settings.retryBudget(LOW);
    Reply.get(afterSuccessesOf(200, 200, 200), rig.within(150));

    assertThat(rig.heard.reasons()).containsExactly(Reason.ALLOWED);
  }

  @Test
  void whileTheBudgetIsAmpleSlowSuccessesRefuseNoRetry() {
    Reply.get(afterSuccessesOf(200, 200, 200), rig.within(250));

    assertThat(rig.heard.reasons()).containsExactly(Reason.ALLOWED);
  }

  @Test
  void aFailureThatComesWhileTheContextIsBeingCancelledClosesTheCallOnce() {
    Channel channel = channel(Configs.retrying(3, 10));
    Context.CancellableContext parent = Context.current().withCancellation();
    // A parent tells its own listeners before it tells its children.
    parent.addListener(cancelled -> store.call(2).fail(DB_DOWN), Runnable::run);
    List<Reply> replies = new ArrayList<>();
    parent.withCancellation().run(() -> replies.add(Reply.get(channel, rig.within(1000))));
    store.call(1).fail(DB_DOWN);
    rig.advance(10);

    parent.cancel(null);

    assertThat(replies.get(0).closes).hasValue(1);
    assertNothingIsLeft();
  }

  @Test
  void aFaultWhileDecidingEndsTheCall() {
    settings.random(
        () -> {
          throw new IllegalStateException("no entropy");
        });
    store.script = call -> call.fail(DB_DOWN);

    Reply reply = Reply.get(channel(Configs.retrying(2, 10)), rig.within(1000));

    assertThat(reply.code()).isEqualTo(Code.INTERNAL);
    assertThat(reply.status().getCause()).hasMessage("no entropy");
    assertNothingIsLeft();
  }

  /** Returns a channel with a backoff of 100 ms, whose store fails from now on. */
  private Channel afterSuccessesOf(long... latencies) {
    Channel channel = channel(Configs.retrying(2, 100));
    for (long latency : latencies) {
      Reply.get(channel, rig.within(1000));
      rig.advance(latency);
      store.call(store.calls.size()).succeed();
    }
    store.script = call -> call.fail(DB_DOWN);
    return channel;
  }

  @Test
  void aTimeoutStillTellsWhatEarlierAttemptsFailedWith() {
    Reply reply = Reply.get(channel(Configs.retrying(3, 10)), rig.within(1000));
    store.call(1).fail(DB_DOWN);
    rig.advance(1000);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.EXPLICIT);
    assertThat(reply.status().getDescription())
        .endsWith("attempt 1 failed with UNAVAILABLE: db down");
    assertThat(store.calls).hasSize(2);
    assertNothingIsLeft();
  }

  @Test
  void theLastPushbackReplacesTheBackoffAndStartsItAfresh() {
    Reply.get(channel(Configs.retrying(4, 100)), rig.within(10_000));
    store.call(1).fail(DB_DOWN);
    rig.advance(100);
    store.call(2).fail(DB_DOWN, "-1", "700");
    rig.advance(700);
    store.call(3).fail(DB_DOWN);

    assertThat(rig.heard.decisions)
        .extracting(decision -> decision.delay().toMillis())
        .containsExactly(100L, 700L, 100L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1", "soon", "", "1.5", "2147483648", "99999999999999999999999"})
  void aNegativeOrUnreadablePushbackStopsRetries(String pushback) {
    Reply reply = Reply.get(channel(Configs.retrying(3, 10)), rig.within(1000));
    store.call(1).fail(DB_DOWN, pushback);

    assertThat(reply.trailers().get(Backend.PUSHBACK)).isEqualTo(pushback);
    assertThat(rig.heard.reasons()).containsExactly(Reason.PUSHBACK);
  }

  @Test
  void pushbackNeverMakesAFatalCodeRetryable() {
    Reply reply = Reply.get(channel(Configs.retrying(3, 10)), rig.within(1000));
    store.call(1).fail(Status.INVALID_ARGUMENT, "5");

    assertThat(reply.code()).isEqualTo(Code.INVALID_ARGUMENT);
    assertThat(rig.heard.reasons()).containsExactly(Reason.NOT_RETRYABLE);
  }

  @Test
  void headersCommitTheCall() {
    Reply reply = Reply.get(channel(Configs.retrying(3, 10)), rig.within(1000));
    store.call(1).begin();
    store.call(1).fail(DB_DOWN);

    assertThat(reply.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(rig.heard.reasons()).containsExactly(Reason.COMMITTED);
  }

  @Test
  void aWriteWithAnEntryOfItsOwnIsNeverRetried() {
    String json =
        "{'methodConfig':[{'name':[{}],%s},{'name':[{'service':'shop.Store','method':'Put'}]}]}"
            .formatted(Configs.retryPolicy(3, 10, ""));
    Channel channel = channel(ServiceConfig.parse(json.replace('\'', '"')));
    store.script = call -> call.fail(DB_DOWN);

    Reply write = Reply.open(channel, Methods.PUT, rig.within(1000)).finish("request");
    rig.advance(1000);

    assertThat(write.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(store.calls).hasSize(1);
  }

  @Test
  void anAttemptStartedByATimerKeepsTheCallersContext() {
    Channel channel = channel(Configs.retrying(3, 100));
    Context.CancellableContext caller =
        Context.current().withDeadline(rig.time.deadlineAfter(ofSeconds(1)), rig.time.scheduler());
    caller.run(() -> Reply.get(channel, CallOptions.DEFAULT));
    store.call(1).fail(DB_DOWN);
    rig.advance(100);

    caller.cancel(null);

    assertThat(store.call(2).received).isEqualTo(800);
    assertThat(store.call(2).isCancelled()).isTrue();
    assertNothingIsLeft();
  }

  @Test
  void anInterceptorRegisteredFirstRefreshesItsTokenForEachAttempt() {
    AtomicInteger tokens = new AtomicInteger();
    ClientInterceptor auth =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            Metadata token = Backend.metadata(AUTHORIZATION, "token " + tokens.incrementAndGet());
            return MetadataUtils.newAttachHeadersInterceptor(token)
                .interceptCall(method, options, next);
          }
        };
    DeadlineBudgets budgets = settings.build();
    ServiceConfig config = Configs.retrying(2, 10);
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()),
            channelBuilder -> {
              channelBuilder.intercept(auth); // added first, so it runs for each attempt
              budgets.configure(channelBuilder, config);
            });

    assertSecondAttemptHasOnlyTheSecondToken(channel, rig.within(1000));
  }

  @Test
  void callCredentialsAreAskedForEachAttempt() {
    AtomicInteger tokens = new AtomicInteger();
    CallCredentials credentials =
        new CallCredentials() {
          @Override
          public void applyRequestMetadata(RequestInfo info, Executor on, MetadataApplier applier) {
            applier.apply(Backend.metadata(AUTHORIZATION, "token " + tokens.incrementAndGet()));
          }
        };

    assertSecondAttemptHasOnlyTheSecondToken(
        channel(Configs.retrying(2, 10)), rig.within(1000).withCallCredentials(credentials));
  }

  private void assertSecondAttemptHasOnlyTheSecondToken(Channel channel, CallOptions options) {
    Reply.get(channel, options);
    store.call(1).fail(DB_DOWN);
    rig.advance(10);

    assertThat(store.call(2).headers.getAll(AUTHORIZATION)).containsExactly("token 2");
  }

  @Test
  void anInterceptorThatThrowsOnALaterAttemptEndsTheCall() {
    AtomicInteger attempts = new AtomicInteger();
    ClientInterceptor flaky =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            if (attempts.incrementAndGet() == 2) {
              throw new IllegalStateException("no token");
            }
            return next.newCall(method, options);
          }
        };
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()),
            b -> settings.build().configure(b.intercept(flaky), Configs.retrying(3, 10)));

    Reply reply = Reply.get(channel, rig.within(1000));
    store.call(1).fail(DB_DOWN);
    rig.advance(10);

    assertThat(reply.status().getCause()).hasMessage("no token");
    assertNothingIsLeft();
  }

  @Test
  void aCallEndsEvenIfTheChannelsExecutorIsStoppedDuringItsBackoff() {
    AtomicBoolean stopped = new AtomicBoolean();
    Executor dropsWhenStopped =
        task -> {
          if (!stopped.get()) {
            task.run();
          }
        };
    ManagedChannel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()),
            b -> settings.build().configure(b.executor(dropsWhenStopped), Configs.retrying(3, 10)));
    Reply reply = Reply.get(channel, rig.within(1000));
    store.call(1).fail(DB_DOWN);

    channel.shutdownNow();
    stopped.set(true);
    rig.advance(1100);

    assertThat(reply.isClosed()).isTrue();
    assertThat(reply.status().getDescription()).contains("db down");
    assertNothingIsLeft();
  }

  @Test
  void theLastAttemptsPeerCanBeReadAfterAFailure() {
    Reply reply = Reply.get(channel(Configs.retrying(3, 10)), rig.within(1000));

    store.call(1).fail(Status.NOT_FOUND);

    assertThat(reply.call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR)).isNotNull();
  }
}
