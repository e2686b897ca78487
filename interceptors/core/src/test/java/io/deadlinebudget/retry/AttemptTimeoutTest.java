package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status.Code;
import java.util.ArrayDeque;
import java.util.Deque;
import org.junit.jupiter.api.Test;

class AttemptTimeoutTest extends VirtualRetries {
  private static ServiceConfig timingOut(int attempts) {
    return Configs.of(Configs.retryPolicy(attempts, 1, ",'perAttemptRecvTimeout':'0.2s'"));
  }

  @Test
  void aHungAttemptIsCancelledAndRetriedAtTheCostOfAHedge() {
    settings.retryBudget(RetryBudget.defaults().withTokensPerSecond(0).withTokensPerSuccess(0));
    Reply reply = Reply.get(channel(timingOut(3)), rig.within(1000));

    rig.advance(201);
    store.call(2).succeed();

    assertThat(reply.messages).containsExactly("answer 2");
    assertThat(store.call(1).isCancelled()).isTrue();
    assertThat(tokens()).isEqualTo(10 - 1.5);
    assertThat(rig.heard.attempts)
        .extracting(Attempt::code)
        .containsExactly(Code.DEADLINE_EXCEEDED, Code.OK);
    assertNothingIsLeft();
  }

  @Test
  void theLastAttemptsTimeoutEndsTheCallWithItsVerdict() {
    Reply reply = Reply.get(channel(timingOut(2)), rig.within(1000));

    rig.advance(401);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.ATTEMPT);
    assertThat(reply.verdict().budget()).isEqualTo(ofMillis(200));
    assertThat(reply.status().getDescription()).contains("attempt 1 failed");
    assertNothingIsLeft();
  }

  @Test
  void aStreamThatHasAnsweredIsLeftAlone() {
    Reply reply = Reply.open(channel(timingOut(3)), Methods.LIST, CallOptions.DEFAULT).finish("");
    rig.advance(199);
    store.call(1).begin();

    rig.advance(60_000);

    assertThat(reply.isClosed()).isFalse();
    assertThat(store.calls).hasSize(1).noneMatch(Backend.Served::isCancelled);
  }

  @Test
  void aContextThatIsCancelledAsAnAttemptTimesOutEndsTheCallWithoutABackoff() {
    Channel channel = channel(timingOut(3));
    Deque<Runnable> callbacks = new ArrayDeque<>();
    Runnable runCallbacks =
        () -> {
          while (!callbacks.isEmpty()) {
            callbacks.remove().run();
          }
        };
    Context.CancellableContext context = Context.current().withCancellation();
    Context previous = context.attach();
    Reply reply = Reply.get(channel, rig.within(1000).withExecutor(callbacks::add));
    context.detach(previous);
    rig.advance(200);
    runCallbacks.run();
    rig.advance(1);
    runCallbacks.run();

    // The second attempt's timeout is now ahead of its close in the executor's queue.
    rig.advance(200);
    context.cancel(null);
    runCallbacks.run();

    assertThat(store.calls).hasSize(2);
    assertThat(reply.isClosed()).isTrue();
    assertThat(reply.code()).isEqualTo(Code.CANCELLED);
    assertNothingIsLeft();
  }

  @Test
  void theCallsOwnDeadlineIsNeverRetried() {
    Reply reply = Reply.get(channel(timingOut(3)), rig.within(150));

    rig.advance(1000);

    assertThat(reply.verdict().limit()).isEqualTo(Limit.EXPLICIT);
    assertThat(store.calls).hasSize(1);
  }
}
