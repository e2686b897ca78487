package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.Channel;
import io.grpc.Metadata;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A hop leaves its callers their retries only while its own save more calls than they lose. */
class UpwardStopTest extends VirtualRetries {
  private Channel toOrders;

  private void startOrders(RetryBudget budget) {
    DeadlineBudgets budgets = settings.retryBudget(budget).build();
    Channel toStore =
        rig.virtualChannel(
            rig.virtualServer(store.service()), b -> budgets.configure(b, Configs.retrying(2, 1)));
    toOrders =
        rig.virtualChannel(rig.virtualServer(budgets::configure, Handlers.relayingTo(toStore)));
  }

  private void saveCalls(int calls) {
    store.script =
        call -> {
          if (call.headers.containsKey(Backend.PREVIOUS)) {
            call.succeed();
          } else {
            call.fail(DB_DOWN);
          }
        };
    assertThat(stops(calls)).containsOnly(false);
    store.script = call -> call.fail(DB_DOWN);
  }

  /** Makes so many requests, and returns for each whether its caller was told to stop. */
  private List<Boolean> stops(int requests) {
    return Stream.generate(
            () -> {
              Reply reply = Reply.get(toOrders, rig.within(1000));
              rig.advance(1);
              return "-1".equals(reply.trailers().get(Backend.PUSHBACK));
            })
        .limit(requests)
        .toList();
  }

  @Test
  void aFlakyBackendThatDiesIsProtectedAfterThreeCalls() {
    startOrders(RetryBudget.defaults());
    saveCalls(10);

    assertThat(stops(5)).containsExactly(false, false, false, true, true);
  }

  @Test
  void oneSavedCallAmongManyLostOnesDoesNotLiftTheStop() {
    startOrders(RetryBudget.defaults());
    store.script = call -> call.fail(DB_DOWN);
    assertThat(stops(3)).containsOnly(true);

    saveCalls(1);

    assertThat(stops(1)).containsExactly(true);
  }

  @Test
  void aRetryThatTheBudgetRefusesAlwaysStopsTheCallers() {
    startOrders(RetryBudget.defaults().withCapacity(20).withInitialTokens(20).withRetryCost(7));
    saveCalls(3);

    assertThat(stops(1)).containsExactly(true);
  }

  @Test
  void soDoesAnOverload() {
    startOrders(RetryBudget.defaults());
    saveCalls(3);
    store.script =
        call -> {
          Metadata trailers = new Metadata();
          Verdict.of("store", "shop.Store/Get", Limit.OVERLOAD, ofMillis(1)).writeTo(trailers);
          call.call.close(DB_DOWN, trailers);
        };

    assertThat(stops(1)).containsExactly(true);
  }
}
