package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.Channel;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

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
  void successesEarnUpToTheCapacity() {
    settings.retryBudget(TIMELESS);
    store.script = Backend.Served::succeed;
    Channel channel = channel(Configs.retrying(3, 1));

    call(channel, 10);
    assertThat(tokens()).isEqualTo(13);
    call(channel, 100);
    assertThat(tokens()).isEqualTo(20);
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
