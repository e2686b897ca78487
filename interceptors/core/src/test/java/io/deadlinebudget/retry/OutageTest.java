package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.ManagedChannel;
import io.grpc.Status.Code;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** While the backend is down, a retry that the budget cannot cover waits for it to return. */
class OutageTest extends VirtualRetries {
  private static final RetryBudget EMPTY =
      RetryBudget.defaults().withInitialTokens(0).withTokensPerSecond(0);

  private ManagedChannel channel;

  /** Backoffs of 100, 200 and 400 ms follow. */
  private void failCalls(RetryBudget budget, int calls) {
    settings.retryBudget(budget);
    channel = wrapped(Configs.retrying(4, 100));
    store.script = call -> call.fail(DB_DOWN);
    for (int i = 0; i < calls; i++) {
      assertThat(call().isClosed()).isTrue();
    }
    rig.heard.decisions.clear();
  }

  private Reply call() {
    return Reply.get(channel, rig.within(5000));
  }

  private void comeBack() {
    store.script = Backend.Served::succeed;
    call();
  }

  @Test
  void aCallIsSavedIfTheBackendReturnsWithinItsBackoffs() {
    failCalls(EMPTY, 19);
    Reply reply = call();
    rig.advance(699);
    comeBack();

    rig.advance(1);

    assertThat(reply.code()).isEqualTo(Code.OK);
    assertThat(store.call(22).headers.get(Backend.PREVIOUS)).isEqualTo("1");
    assertThat(rig.heard.reasons()).containsExactly(Reason.ALLOWED);
    assertNothingIsLeft();
  }

  @ParameterizedTest
  @CsvSource({"5000, 700", "500, 300"})
  void otherwiseItAddsNoLoadAndEndsWithItsRealStatus(long deadline, long lastBackoffEnds) {
    failCalls(EMPTY, 19);
    Reply reply = Reply.get(channel, rig.within(deadline));
    rig.advance(lastBackoffEnds - 1);
    assertThat(reply.isClosed()).isFalse();

    rig.advance(1);

    assertThat(reply.isClosed()).isTrue();
    assertThat(reply.status().getDescription()).isEqualTo("db down");
    assertThat(store.calls).hasSize(20);
    assertThat(rig.heard.reasons()).containsExactly(Reason.RETRY_BUDGET);
    assertNothingIsLeft();
  }

  @Test
  void theCallsThatWaitedOverdrawTheBudgetByTwentyAtMost() {
    failCalls(EMPTY, 19);
    List<Reply> waiting = Stream.generate(this::call).limit(50).toList();
    comeBack();
    store.script = call -> {};

    rig.advance(700);

    assertThat(store.calls).hasSize(19 + 50 + 1 + 20);
    assertThat(waiting).filteredOn(Reply::isClosed).hasSize(30);
  }

  @Test
  void aSuccessInBetweenShowsThatTheBackendIsNotDown() {
    failCalls(EMPTY, 19);
    comeBack();
    store.script = call -> call.fail(DB_DOWN);

    assertThat(call().isClosed()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void afterTenSecondsCallsFailAtOnceUntilTheBackendHasRecoveredForAWhile(boolean flaps) {
    failCalls(EMPTY.withRetryCost(100), 19);
    for (int second = 0; second < 10; second++) {
      assertThat(failTwenty().isClosed()).isFalse();
      if (flaps) {
        comeBack();
      }
      rig.advance(1000);
    }
    assertThat(failTwenty().isClosed()).isTrue();

    comeBack();
    rig.advance(3000);

    assertThat(failTwenty().isClosed()).isFalse();
  }

  @Test
  void aLullInTheCallsIsNoRecovery() {
    failCalls(EMPTY, 19);
    assertThat(failTwenty().isClosed()).isFalse();

    rig.advance(10_000);

    assertThat(failTwenty().isClosed()).isTrue();
  }

  @Test
  void anAnswerSuchAsNotFoundShowsThatTheBackendIsBack() {
    failCalls(EMPTY, 19);
    Reply reply = call();
    store.script = call -> call.fail(Code.NOT_FOUND.toStatus());
    call();

    rig.advance(700);

    assertThat(reply.code()).isEqualTo(Code.NOT_FOUND);
  }

  private Reply failTwenty() {
    store.script = call -> call.fail(DB_DOWN);
    return Stream.generate(this::call).limit(20).toList().get(19);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBudgetWithItsOwnCapacityOrEarningsRefusesAtOnce(boolean capacityIsSet) {
    failCalls(capacityIsSet ? EMPTY.withCapacity(20) : EMPTY.withTokensPerSuccess(0.1), 30);

    assertThat(store.calls).hasSize(30);
  }

  @Test
  void aCancelOrAShutdownEndsTheWait() {
    failCalls(EMPTY, 19);
    Reply cancelled = call();
    Reply cutOff = call();
    rig.advance(150);

    cancelled.call.cancel("enough", null);
    channel.shutdownNow();

    assertThat(cancelled.code()).isEqualTo(Code.CANCELLED);
    assertThat(cutOff.status().getDescription()).contains("shutdownNow", "db down");
    assertNothingIsLeft();
  }
}
