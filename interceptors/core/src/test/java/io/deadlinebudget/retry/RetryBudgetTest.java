package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.List;
import java.util.function.Consumer;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryBudgetTest extends VirtualRetries {
  private static final RetryBudget TIMELESS = RetryBudget.defaults().withTokensPerSecond(0);

  private void call(Channel channel, int times) {
    for (int i = 0; i < times; i++) {
      Reply.get(channel, rig.within(1000));
      rig.advance(10);
    }
  }

  private static ServiceConfig throttled(String codes) {
    return ServiceConfig.parse(
        Configs.forAll(
            Configs.retryPolicy(2, 1, "").replace("'UNAVAILABLE'", codes),
            ",'retryThrottling':{'maxTokens':4,'tokenRatio':1}"));
  }

  @Test
  void aDeadBackendGetsTheInitialTokensAndOneRetryASecond() {
    store.script = call -> call.fail(DB_DOWN);

    call(channel(Configs.retrying(3, 1)), 1000);

    assertThat(store.calls).hasSize(1000 + 10 + 9);
  }

  @Test
  void theCapacityGrowsWithTheSuccessesOfTheLastSecondAndShrinksAgain() {
    settings.retryBudget(TIMELESS);
    store.script = Backend.Served::succeed;
    Channel channel = channel(Configs.retrying(3, 1));

    call(channel, 10);
    assertThat(tokens()).isEqualTo(11);
    call(channel, 600);
    assertThat(tokens()).isCloseTo(20 + 0.3 * 100, Offset.offset(0.5));
    rig.advance(60_000);
    assertThat(tokens()).isEqualTo(20);
  }

  @Test
  void aPolicyUpdateChangesTheServicesBudgetAndTheBalanceSurvives() {
    DeadlineBudgets budgets = settings.retryBudget(TIMELESS).build();
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()), b -> budgets.configure(b, Configs.retrying(2, 1)));
    store.script = call -> call.fail(DB_DOWN);
    call(channel, 3);

    budgets.update(
        BudgetPolicy.parse("{\"retryBudget\": {\"tokensPerSecond\": 0, \"retryCost\": 2}}"));
    call(channel, 1);
    assertThat(tokens()).isEqualTo(10 - 3 - 2);

    budgets.update(
        BudgetPolicy.parse("{\"retryBudget\": {\"tokensPerSecond\": 0, \"capacity\": 2}}"));
    call(channel, 1);
    assertThat(tokens()).isEqualTo(2 - 1);
  }

  @ParameterizedTest
  @CsvSource({"false, 50", "true, 11"})
  void aNewChannelMayBorrowOnceARetryHasSavedACall(boolean capacityIsSet, int retries) {
    settings.retryBudget(capacityIsSet ? TIMELESS.withCapacity(20) : TIMELESS);
    Channel channel = channel(Configs.retrying(2, 1));
    Reply.get(channel, rig.within(1000));
    store.call(1).fail(DB_DOWN);
    rig.advance(1);
    store.call(2).succeed();
    store.script = call -> call.fail(DB_DOWN);

    call(channel, 100);

    assertThat(store.calls).hasSize(2 + 100 + retries);
  }

  @Test
  void aSharedBudgetThatAnUpdateHasChangedTakesMoreChannels() {
    DeadlineBudgets budgets = settings.retryBudget(TIMELESS.sharedAs("all")).build();
    Server server = rig.virtualServer(store.service());
    rig.virtualChannel(server, b -> budgets.configure(b, Configs.retrying(2, 1)));
    budgets.update(
        BudgetPolicy.parse("{\"retryBudget\": {\"sharedAs\": \"all\", \"capacity\": 5}}"));

    Reply.get(
        rig.virtualChannel(server, b -> budgets.configure(b, Configs.retrying(2, 1))),
        rig.within(10));

    assertThat(tokens()).isEqualTo(5);
  }

  @Test
  void aCapacityThatIsSetDoesNotGrow() {
    settings.retryBudget(TIMELESS.withCapacity(20));
    store.script = Backend.Served::succeed;

    call(channel(Configs.retrying(3, 1)), 200);

    assertThat(tokens()).isEqualTo(20);
  }

  @ParameterizedTest
  @CsvSource({"false, false, 11", "true, false, 9.1", "false, true, 9"})
  void aRetryIsPaidWhenItIsSentAndEarnsByWhatItSaved(boolean set, boolean shed, double left) {
    settings.retryBudget(set ? TIMELESS.withTokensPerSuccess(0.1) : TIMELESS);
    Reply.get(channel(Configs.retrying(3, 100)), rig.within(1000));
    Metadata trailers = new Metadata();
    if (shed) {
      Verdict.of("store", "shop.Store/Get", Limit.OVERLOAD, ofMillis(1)).writeTo(trailers);
    }

    store.call(1).call.close(DB_DOWN, trailers);
    assertThat(tokens()).isEqualTo(10);
    rig.advance(100);
    assertThat(tokens()).isEqualTo(9);
    store.call(2).succeed();
    assertThat(tokens()).isEqualTo(left);
  }

  @Test
  void aRetriedStreamEarnsOnceWithItsFirstMessage() {
    settings.retryBudget(TIMELESS);
    Reply.open(channel(Configs.retrying(3, 1)), Methods.LIST, CallOptions.DEFAULT).finish("");
    store.call(1).fail(DB_DOWN);
    rig.advance(1);

    store.call(2).begin();
    List.of("a", "b").forEach(store.call(2).call::sendMessage);
    assertThat(tokens()).isEqualTo(11);
    store.call(2).call.close(Status.OK, new Metadata());
    assertThat(tokens()).isEqualTo(11);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallWhoseTokenAnotherTookMeanwhileTellsTheHopAboveToStop(boolean hedged) {
    DeadlineBudgets budgets = settings.retryBudget(TIMELESS.withInitialTokens(1)).build();
    ServiceConfig config = hedged ? Configs.hedging(2, 500) : Configs.retrying(2, 10);
    Channel toStore =
        rig.virtualChannel(rig.virtualServer(store.service()), b -> budgets.configure(b, config));
    Channel toOrders =
        rig.virtualChannel(rig.virtualServer(budgets::configure, Handlers.relayingTo(toStore)));
    store.script = call -> call.fail(DB_DOWN, "10");
    Reply.get(toOrders, rig.within(1000));
    Reply second = Reply.get(toOrders, rig.within(1000));

    rig.advance(10);

    assertThat(store.calls).hasSize(3);
    assertThat(second.trailers().getAll(Backend.PUSHBACK)).containsExactly("-1");
  }

  @Test
  void channelsHaveTheirOwnTokensUnlessTheyShareAName() {
    store.script = call -> call.fail(DB_DOWN);
    DeadlineBudgets budgets = settings.build();
    Server server = rig.virtualServer(store.service());
    RetrySettings retries = RetrySettings.of(Configs.retrying(2, 1));
    Consumer<RetryBudget> drain =
        budget ->
            call(
                rig.virtualChannel(server, b -> budgets.configure(b, retries.withBudget(budget))),
                20);

    drain.accept(TIMELESS);
    drain.accept(TIMELESS);
    assertThat(store.calls).hasSize(40 + 20);
    drain.accept(TIMELESS.sharedAs("store"));
    drain.accept(TIMELESS.sharedAs("store"));
    assertThat(store.calls).hasSize(80 + 30);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> drain.accept(RetryBudget.defaults().sharedAs("store")))
        .withMessageContaining("must set it alike");
  }

  @Test
  void theConfigsThrottleAppliesTooAndRecoversOnSuccessNotOnHeaders() {
    Channel channel = channel(throttled("'UNAVAILABLE'"));
    store.script = call -> call.fail(DB_DOWN);
    call(channel, 1);
    store.script =
        call -> {
          call.begin();
          call.fail(Status.NOT_FOUND);
        };
    call(channel, 2);
    rig.heard.decisions.clear();

    store.script = call -> call.fail(DB_DOWN);
    call(channel, 1);
    store.script = Backend.Served::succeed;
    call(channel, 3);
    store.script = call -> call.fail(DB_DOWN);
    call(channel, 1);

    assertThat(rig.heard.reasons()).startsWith(Reason.THROTTLED, Reason.ALLOWED);
  }

  @Test
  void aCallersShortDeadlineNeverCountsAgainstTheBackend() {
    settings.outbound(HopPolicy.defaults().withMinimum(ofMillis(2)));
    DeadlineBudgets strict =
        rig.virtualBudgets("store").inbound(HopPolicy.defaults().withMinimum(ofMillis(50))).build();
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(strict::configure, store.service()),
            b -> settings.build().configure(b, throttled("'UNAVAILABLE','DEADLINE_EXCEEDED'")));

    for (long millis : new long[] {1, 1, 1, 10, 10, 10, 60, 60, 60}) {
      Reply reply = Reply.get(channel, rig.within(millis));
      rig.advance(millis);
      assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
      assertThat(reply.trailers().get(Backend.PUSHBACK)).isNull();
    }
    assertThat(rig.heard.reasons()).hasSize(6).containsOnly(Reason.CANNOT_FINISH);
    Reply.get(channel, rig.within(1000));
    store.call(4).fail(DB_DOWN);

    assertThat(rig.heard.reasons()).endsWith(Reason.ALLOWED);
  }
}
