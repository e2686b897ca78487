package io.deadlinebudget;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HandOffTest {
  @RegisterExtension final Rig rig = new Rig();
  private final List<Duration> storeBudgets = new ArrayList<>();
  private Channel store;
  private Context handler;
  private Context handedOff;
  private StreamObserver<String> response;

  @Test
  void workSharesTheBudgetUntilTheRequestIsAnsweredAndThenHasNoDeadline() throws Exception {
    request(rig.virtualBudgets("orders"));
    Reply underWay = callStore();

    Handlers.reply(response, "done");

    assertThat(underWay.isClosed()).isFalse();
    rig.advance(2000);
    assertThat(underWay.code()).as("it still has a timer").isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(callStore().isClosed()).isFalse();
    assertThat(storeBudgets).containsExactly(ofMillis(900), ofSeconds(30));
  }

  @Test
  void workIsRefusedOnceTheRequestHasRunOut() throws Exception {
    request(rig.virtualBudgets("orders"));

    rig.advance(1000);

    assertThat(handedOff.isCancelled()).isTrue();
    assertThat(callStore().verdict().service()).isEqualTo("orders");
    assertThat(storeBudgets).isEmpty();
    assertThat(remainingIn(handedOff.fork())).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {500, 5000})
  void workIsCancelledWhenTheCallerLeaves(int cap) throws Exception {
    Reply reply =
        request(rig.virtualBudgets("orders").inbound(HopPolicy.defaults().withCap(ofMillis(cap))));
    Reply underWay = callStore();

    reply.call.cancel("gone", null);

    assertThat(underWay.code()).isEqualTo(Status.Code.CANCELLED);
  }

  @Test
  void withNoDeadlineWorkStillEndsWithAFailedRequestAndOutlivesAnAnsweredOne() throws Exception {
    Context.CancellableContext failing = Context.ROOT.withCancellation();
    Context.CancellableContext answered = Context.ROOT.withCancellation();
    Context ofFailing = failing.call(() -> Budget.current().handOff());
    Context ofAnswered = answered.call(() -> Budget.current().handOff());
    assertThat(failing.call(() -> Budget.current().handOff())).isSameAs(ofFailing);

    failing.cancel(Status.CANCELLED.asRuntimeException());
    answered.cancel(null);

    assertThat(ofFailing.isCancelled()).isTrue();
    assertThat(ofAnswered.isCancelled()).isFalse();
  }

  @Test
  @Timeout(30)
  void anEndlessStreamKeepsNothingOfWorkThatHasFinished() throws Exception {
    Context.Key<Object> key = Context.key("message");
    try (Context.CancellableContext stream = Context.ROOT.withCancellation()) {
      Context forOneMessage = stream.withValue(key, new Object());
      WeakReference<Object> message = new WeakReference<>(key.get(forOneMessage));
      forOneMessage.run(() -> Budget.current().handOff());
      forOneMessage = null;

      while (message.get() != null) {
        System.gc();
        Thread.sleep(1);
        stream.withValue(key, "next").run(() -> Budget.current().handOff());
      }
      assertThat(stream.isCancelled()).isFalse();
    }
  }

  @Test
  void anObservedCallSendsTheCallersDeadline() throws Exception {
    request(rig.virtualBudgets("orders").mode(Mode.OBSERVE));

    callStore();

    assertThat(storeBudgets).containsExactly(ofSeconds(1));
  }

  @Test
  void handingOffAgainMakesNothingNew() throws Exception {
    request(rig.virtualBudgets("orders"));

    assertThat(handler.call(() -> Budget.current().handOff())).isSameAs(handedOff);
    assertThat(handedOff.call(() -> Budget.current().handOff()))
        .isSameAs(handedOff.call(Context::current));
    assertThat(Budget.current().handOff()).isSameAs(Context.ROOT);
  }

  @Test
  void forkedAndDetachedWorkLeavesTheSharedDeadline() throws Exception {
    request(rig.virtualBudgets("orders"));
    Budget budget = handedOff.call(Budget::current);

    assertThat(budget.remaining()).contains(ofSeconds(1));
    assertThat(remainingIn(budget.fork())).isEmpty();
    try (Budget.Scope audit = budget.detach("audit", ofSeconds(5))) {
      assertThat(audit.budget().remaining()).contains(ofSeconds(5));
    }
  }

  private Reply request(DeadlineBudgets.Builder settings) {
    DeadlineBudgets budgets = settings.build();
    store =
        rig.virtualChannel(
            rig.virtualServer(
                Handlers.get(
                    (request, never) ->
                        storeBudgets.add(Budget.current().remaining().orElseThrow()))),
            budgets::configure);
    Channel orders =
        rig.virtualChannel(
            rig.virtualServer(
                budgets::configure,
                Handlers.get(
                    (request, reply) -> {
                      handler = Context.current();
                      handedOff = Budget.current().handOff();
                      response = reply;
                    })));
    return Reply.get(orders, rig.within(1000));
  }

  private Reply callStore() throws Exception {
    return handedOff.call(() -> Reply.get(store, CallOptions.DEFAULT));
  }

  private static Optional<Duration> remainingIn(Context context) throws Exception {
    return context.call(() -> Budget.current().remaining());
  }
}
