package io.deadlinebudget.deadline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Reply;
import io.grpc.Status;
import io.grpc.Status.Code;
import org.junit.jupiter.api.Test;

/** How early answers follow what earlier calls of the handler did. */
class RecoveriesTest extends SilentHandler {
  @Test
  void anEarlyAnswerThatCostAResultIsNotRepeatedUntilResultsStopComing() {
    Reply lost = call(() -> hang("query"));
    rig.advance(990);
    latest().succeed();
    assertThat(lost.code()).isEqualTo(Code.DEADLINE_EXCEEDED);

    for (int call = 0; call < 50; call++) {
      assertSucceedsAfter(999, Reply.get(toOrders, rig.within(1000)));
    }
    assertThat(verdictsAmong(20)).isZero();
    assertThat(verdictsAmong(1)).isOne();
  }

  @Test
  void aHandlerThatNeverRecoversIsAnsweredForSoonerUntilItDoes() {
    serve(rig.virtualBudgets("orders"), () -> hang("query"));
    for (int call = 0; call < 6; call++) {
      Reply reply = Reply.get(toOrders, rig.within(100));
      rig.advance(93);
      // The second call is a probe, and three early answers follow it.
      assertThat(reply.isClosed()).isEqualTo(call == 5);
      rig.advance(7);
    }

    assertSucceedsAfter(91, Reply.get(toOrders, rig.within(100)));
    assertSucceedsAfter(94, Reply.get(toOrders, rig.within(100)));
  }

  @Test
  void aFallbackThatCouldNotOpenItsScopeCountsAsALostResult() {
    call(() -> hang("query"));
    rig.advance(990);
    assertThatThrownBy(() -> latest().context.run(() -> Budget.current().spendReserve("fallback")))
        .hasMessageStartingWith("CANCELLED");

    assertThat(verdictsAmong(20)).isZero();
  }

  @Test
  void aResultThatComesAfterTheDeadlineWasNotLostToTheEarlyAnswer() {
    call(() -> hang("query"));
    rig.advance(1001);
    latest().succeed();

    assertThat(verdictsAmong(20)).as("all but the probe").isEqualTo(19);
  }

  @Test
  void aLateFallbackThatGivesUpWhenCancelledIsLostOnlyOnce() {
    serve(rig.virtualBudgets("orders"), () -> hang("query"));
    int answered = 0;
    for (int call = 0; call < 50; call++) {
      Reply reply = Reply.get(toOrders, rig.within(1000));
      rig.advance(990);
      if (!latest().isCancelled()) {
        latest().succeed();
      }
      answered += reply.status().isOk() ? 1 : 0;
    }

    assertThat(answered).isEqualTo(49);
  }

  @Test
  void aHandlerThatNeverEndsIsProbedOnceInTwoHundredCalls() {
    serve(rig.virtualBudgets("orders"), () -> hang("query"));

    assertThat(verdictsAmong(400)).isEqualTo(398);
  }

  @Test
  void aBlockingHandlerThatIsSeenToFailIsNeverProbed() {
    serve(
        rig.virtualBudgets("orders"),
        () -> {
          hang("query");
          rig.advance(990);
          latest().fail(Status.INTERNAL);
        });

    assertThat(verdictsAmong(10)).isEqualTo(10);
  }

  private int verdictsAmong(int calls) {
    int verdicts = 0;
    for (int call = 0; call < calls; call++) {
      Reply reply = Reply.get(toOrders, rig.within(1000));
      rig.advance(1000);
      verdicts += Verdict.from(reply.trailers()).isPresent() ? 1 : 0;
    }
    return verdicts;
  }
}
