package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ObserveOnlyTest {
  private static final HopPolicy STRICT =
      HopPolicy.defaults().withCap(ofMillis(100)).withMinimum(ofMillis(50));

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  private DeadlineBudgets.Builder observing() {
    return rig.virtualBudgets("orders").inbound(STRICT).outbound(STRICT).mode(Mode.OBSERVE);
  }

  private Channel bothSides(DeadlineBudgets budgets) {
    return rig.virtualChannel(
        rig.virtualServer(budgets::configure, store.service()), budgets::configure);
  }

  private Channel retrying(ServiceConfig config) {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .mode(Mode.OBSERVE)
            .retryBudget(RetryBudget.defaults().withInitialTokens(0))
            .build();
    return rig.virtualChannel(
        rig.virtualServer(store.service()), b -> budgets.configure(b, config));
  }

  @Test
  void callsKeepTheirDeadlinesAndOutcomesWhileTheListenerHearsWhatWouldHaveEndedThem() {
    Channel channel = bothSides(observing().build());

    Reply tooShort = Reply.get(channel, rig.within(10));
    store.call(1).succeed();
    Reply tooLong = Reply.get(channel, CallOptions.DEFAULT);
    rig.advance(60_000);
    store.call(2).succeed();

    assertThat(List.of(tooShort.code(), tooLong.code())).containsOnly(Code.OK);
    assertThat(store.calls).extracting(call -> call.received).containsExactly(10L, -1L);
    assertThat(rig.heard.started).noneMatch(Hop::enforced);
    assertThat(rig.heard.ended)
        .extracting(end -> end.outcome().verdict().orElseThrow().limit())
        .containsExactly(Limit.MINIMUM, Limit.MINIMUM, Limit.CAP, Limit.CAP);
  }

  @Test
  void aRealTimeoutKeepsGrpcsOwnStatusAndTrailers() {
    Reply reply = Reply.get(bothSides(observing().build()), rig.within(80));
    rig.advance(80);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(reply.status().getDescription()).doesNotContain("verdict");
    assertThat(reply.trailers().keys()).isEmpty();
  }

  @Test
  void theModeSwitchesWhileRunningForTheServiceOrForOneMethod() {
    DeadlineBudgets budgets = observing().build();
    Channel channel = bothSides(budgets);
    store.script = Backend.Served::succeed;
    Function<MethodDescriptor<String, String>, Code> call =
        method -> Reply.open(channel, method, rig.within(10)).finish("request").code();

    budgets.setMode("shop.Store/Put", Mode.ENFORCE);
    assertThat(call.apply(Methods.GET)).isEqualTo(Code.OK);
    assertThat(call.apply(Methods.PUT)).isEqualTo(Code.DEADLINE_EXCEEDED);

    budgets.setMode(Mode.ENFORCE);
    budgets.setMode("shop.Store/Put", Mode.OBSERVE);
    assertThat(call.apply(Methods.GET)).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(call.apply(Methods.PUT)).isEqualTo(Code.OK);

    budgets.clearMode("shop.Store/Put");
    assertThat(call.apply(Methods.PUT)).isEqualTo(Code.DEADLINE_EXCEEDED);
  }

  @Test
  void theCallsOfAnObservedMethodKeepItsWholeDeadline() {
    DeadlineBudgets orders =
        rig.virtualBudgets("orders").mode("shop.Store/Put", Mode.OBSERVE).build();
    Channel toStore = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Backend handler = new Backend();
    handler.script = served -> Reply.get(toStore, CallOptions.DEFAULT);
    Channel channel = rig.virtualChannel(rig.virtualServer(orders::configure, handler.service()));

    Reply.open(channel, Methods.PUT, rig.within(1000)).finish("request");
    Reply.get(channel, rig.within(1000));

    assertThat(store.calls).extracting(call -> call.received).containsExactly(1000L, 900L);
  }

  @Test
  void retriesThatTheBudgetWouldRefuseStillGoOut() {
    store.script = call -> call.fail(Status.UNAVAILABLE);

    Reply reply = Reply.get(retrying(Configs.retrying(3, 10)), rig.within(1000));
    rig.advance(30);

    assertThat(reply.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(store.calls).hasSize(3);
    assertThat(rig.heard.reasons())
        .containsExactly(Reason.RETRY_BUDGET, Reason.RETRY_BUDGET, Reason.ATTEMPTS_EXHAUSTED);
  }

  @Test
  void aBackoffThatCannotFinishIsWaitedOutAsNativeRetryDoes() {
    store.script = call -> call.fail(Status.UNAVAILABLE);

    Reply reply = Reply.get(retrying(Configs.retrying(3, 1000)), rig.within(300));
    rig.advance(300);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(store.calls).hasSize(1);
    assertThat(rig.heard.reasons()).startsWith(Reason.CANNOT_FINISH);
  }

  @Test
  void thePerAttemptTimeoutIsUnusedAsInNativeRetry() {
    ServiceConfig config = Configs.of(Configs.retryPolicy(3, 1, ",'perAttemptRecvTimeout':'0.2s'"));

    Reply reply = Reply.get(retrying(config), rig.within(1000));
    rig.advance(900);
    store.call(1).succeed();

    assertThat(reply.messages).containsExactly("answer 1");
  }
}
