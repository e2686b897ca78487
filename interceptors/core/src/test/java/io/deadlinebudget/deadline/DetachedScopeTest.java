package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Status;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Work that is detached from a request is a request of its own. */
class DetachedScopeTest {
  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final Backend orders = new Backend();
  final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();

  /** Serves a retry, whose handler calls the store in a detached scope of 100 ms. */
  private Reply serveRetry() {
    Channel toStore =
        rig.virtualChannel(
            rig.virtualServer(store.service()), b -> budgets.configure(b, Configs.retrying(3, 10)));
    orders.script =
        call ->
            Budget.current()
                .detach("audit", ofMillis(100))
                .leave()
                .run(() -> Reply.get(toStore, CallOptions.DEFAULT));
    Channel toOrders = rig.virtualChannel(rig.virtualServer(budgets::configure, orders.service()));
    Reply reply =
        Reply.start(
            toOrders, Methods.GET, rig.within(1000), Backend.metadata(Backend.PREVIOUS, "1"));
    reply.call.request(1);
    return reply.finish("request");
  }

  @Test
  void itsCallsAreRetriedThoughItsParentServesARetry() {
    store.script = call -> call.fail(Status.UNAVAILABLE);

    serveRetry();
    rig.advance(50);

    assertThat(store.calls).hasSize(3);
  }

  @Test
  void itsTimeoutIsNotItsParentsVerdict() {
    Reply reply = serveRetry();
    rig.advance(100);

    orders.call(1).fail(Status.DEADLINE_EXCEEDED);

    assertThat(store.call(1).isCancelled()).isTrue();
    assertThat(reply.verdict().stage()).isEqualTo(Verdict.Stage.REPORTED);
    assertThat(reply.verdict().budget()).isEqualTo(ofSeconds(1));
  }
}
