package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.stub.MetadataUtils;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class HedgingTest extends VirtualRetries {
  private Reply hedged(int attempts, long deadline) {
    return Reply.get(channel(Configs.hedging(attempts, 50)), rig.within(deadline));
  }

  private void tokensAtFirst(double tokens) {
    settings.retryBudget(RetryBudget.defaults().withInitialTokens(tokens).withTokensPerSecond(0));
  }

  @Test
  void theFirstAnswerWinsAndTheLosersAreCancelled() {
    tokensAtFirst(10);
    Reply reply = hedged(4, 1000);
    rig.advance(100);

    store.call(2).succeed();

    assertThat(reply.messages).containsExactly("answer 2");
    assertThat(store.calls).extracting(c -> c.received).containsExactly(1000L, 950L, 900L);
    assertThat(store.calls).extracting(c -> c.isCancelled()).containsExactly(true, false, true);
    assertThat(tokens()).isEqualTo(10 - 2 * 1.5);
    assertNothingIsLeft();
  }

  @Test
  void aNonFatalFailureSendsTheNextHedgeAtOnce() {
    hedged(3, 1000);

    store.call(1).fail(DB_DOWN);
    rig.advance(0);

    assertThat(store.calls).hasSize(2);
  }

  @Test
  void aFatalFailureEndsTheCallAndTheOtherAttempts() {
    Reply reply = hedged(3, 1000);
    rig.advance(50);

    store.call(2).fail(Status.INVALID_ARGUMENT);

    assertThat(reply.code()).isEqualTo(Code.INVALID_ARGUMENT);
    assertThat(store.call(1).isCancelled()).isTrue();
    assertNothingIsLeft();
  }

  @Test
  void aPushbackDelaysTheNextHedge() {
    hedged(3, 1000);

    store.call(1).fail(DB_DOWN, "300");
    rig.advance(349);

    assertThat(store.calls).extracting(call -> call.received).containsExactly(1000L, 700L);
  }

  @Test
  void aNegativePushbackStopsHedgesButNotTheAttemptsThatAreOut() {
    Reply reply = hedged(5, 1000);
    rig.advance(50);

    store.call(2).fail(DB_DOWN, "-1");
    rig.advance(500);
    store.call(1).succeed();

    assertThat(store.calls).hasSize(2);
    assertThat(reply.messages).containsExactly("answer 1");
  }

  @Test
  void aClosedThrottleStopsHedgesButNotTheAttemptsThatAreOut() {
    String json =
        Configs.forAll(
            Configs.hedgingPolicy(5, 50), ",'retryThrottling':{'maxTokens':2,'tokenRatio':1}");
    Reply reply = Reply.get(channel(ServiceConfig.parse(json)), rig.within(1000));
    rig.advance(50);

    store.call(2).fail(DB_DOWN);
    rig.advance(500);
    store.call(1).succeed();

    assertThat(rig.heard.reasons()).containsExactly(Reason.ALLOWED, Reason.THROTTLED);
    assertThat(reply.messages).containsExactly("answer 1");
  }

  @Test
  void whenAllAttemptsFailTheCallerGetsTheLastStatus() {
    Reply reply = hedged(2, 1000);
    rig.advance(50);

    store.call(2).fail(DB_DOWN);
    assertThat(reply.isClosed()).isFalse();
    store.call(1).fail(Status.UNAVAILABLE.withDescription("last"));

    assertThat(reply.status().getDescription()).isEqualTo("last");
    assertNothingIsLeft();
  }

  @Test
  void anEmptyBudgetNeitherFailsNorDelaysTheFirstAttempt() {
    tokensAtFirst(0);
    Reply reply = hedged(3, 1000);
    assertThat(store.calls).hasSize(1);

    rig.advance(500);
    store.call(1).succeed();

    assertThat(reply.messages).containsExactly("answer 1");
    assertThat(rig.heard.reasons()).containsExactly(Reason.RETRY_BUDGET);
  }

  @Test
  void withAnEmptyBudgetTheFirstAttemptsFailureComesAtOnce() {
    tokensAtFirst(0.9);
    Reply reply = hedged(3, 1000);

    store.call(1).fail(DB_DOWN);

    assertThat(reply.isClosed()).isTrue();
    assertThat(reply.status().getDescription()).isEqualTo("db down");
    assertNothingIsLeft();
  }

  @Test
  void aHedgeThatCannotFinishIsNotStarted() {
    settings.outbound(HopPolicy.defaults().withMinimum(ofMillis(40)));
    hedged(3, 80);

    rig.advance(79);

    assertThat(store.calls).hasSize(1);
    assertThat(rig.heard.reasons()).containsExactly(Reason.CANNOT_FINISH);
  }

  @Test
  void aHedgeAfterAFailureCostsWhatARetryDoesUnlessItsCostIsSet() {
    tokensAtFirst(10);
    store.script = call -> call.fail(DB_DOWN);
    hedged(2, 1000);
    rig.advance(0);
    assertThat(tokens()).isEqualTo(9);

    rig.heard.gauges.clear();
    settings.retryBudget(RetryBudget.defaults().withHedgeCost(1.5));
    hedged(2, 1000);
    rig.advance(0);
    assertThat(tokens()).isEqualTo(8.5);
  }

  @Test
  void aReplicaThatNeedsMoreThanTheWholeDeadlineDoesNotStopTheHedges() {
    Reply reply = hedged(3, 500);
    rig.advance(50);
    Metadata trailers = new Metadata();
    Verdict.of("store", "shop.Store/Get", Limit.MINIMUM, ofMillis(450))
        .withNeeded(ofMillis(600))
        .withStage(Verdict.Stage.NOT_STARTED)
        .writeTo(trailers);
    store.call(2).call.close(Status.DEADLINE_EXCEEDED, trailers);
    rig.advance(0);
    store.call(3).succeed();

    assertThat(reply.messages).containsExactly("answer 3");
  }

  @Test
  void aHedgeDoesNotOvertakeAFirstAttemptThatIsSlowToStart() {
    Metadata.Key<String> token = Backend.key("token");
    Queue<Metadata> onlyOnce = new ArrayDeque<>(List.of(Backend.metadata(token, "a")));
    ClientInterceptor slowFetch =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            Metadata fetched = Objects.requireNonNullElse(onlyOnce.poll(), new Metadata());
            if (fetched.containsKey(token)) {
              rig.advance(100);
            }
            return MetadataUtils.newAttachHeadersInterceptor(fetched)
                .interceptCall(method, options, next);
          }
        };
    DeadlineBudgets budgets = settings.build();
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()),
            b -> budgets.configure(b.intercept(slowFetch), Configs.hedging(2, 50)));
    Reply.get(channel, rig.within(10)).call.cancel("only to resolve the name", null);
    onlyOnce.add(Backend.metadata(token, "a"));
    store.calls.clear();

    Reply.get(channel, rig.within(1000));
    rig.advance(50);

    assertThat(store.calls).extracting(call -> call.headers.get(token)).containsExactly("a", "a");
  }

  @Test
  void cancellingEndsEveryAttempt() {
    Reply reply = hedged(3, 1000);
    rig.advance(60);

    reply.call.cancel("left", null);

    assertThat(reply.code()).isEqualTo(Code.CANCELLED);
    assertThat(store.calls).hasSize(2).allMatch(Backend.Served::isCancelled);
    assertNothingIsLeft();
  }

  @Test
  void aHedgeThatTheServerWillNotStartLeavesTheFirstAttemptAlone() {
    DeadlineBudgets strict =
        rig.virtualBudgets("store")
            .inbound(HopPolicy.defaults().withMinimum(ofMillis(980)))
            .build();
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(strict::configure, store.service()),
            b -> settings.build().configure(b, Configs.hedging(3, 50)));
    Reply reply = Reply.get(channel, rig.within(1000));
    rig.advance(500);

    store.call(1).succeed();

    assertThat(reply.messages).containsExactly("answer 1");
    assertThat(rig.heard.attempts)
        .extracting(Attempt::code)
        .containsExactly(Code.DEADLINE_EXCEEDED, Code.OK);
  }
}
