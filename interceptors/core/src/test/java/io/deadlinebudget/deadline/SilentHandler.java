package io.deadlinebudget.deadline;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status.Code;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A service whose handler stays silent after a timeout. Of a second, it can spend 900 ms. */
abstract class SilentHandler {
  @RegisterExtension final Rig rig = new Rig();
  final Backend handler = new Backend();
  final Backend store = new Backend();
  Channel toStore;
  Channel toOrders;

  void serve(DeadlineBudgets.Builder settings, Runnable work) {
    DeadlineBudgets orders = settings.build();
    toStore = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    toOrders = rig.virtualChannel(rig.virtualServer(orders::configure, handler.service()));
    handler.script = served -> work.run();
  }

  Reply call(DeadlineBudgets.Builder settings, Runnable work) {
    serve(settings, work);
    return Reply.get(toOrders, rig.within(1000));
  }

  Reply call(Runnable work) {
    return call(rig.virtualBudgets("orders"), work);
  }

  static Context hang(String name) {
    return Budget.current().open(name, HopPolicy.defaults()).leave();
  }

  Backend.Served latest() {
    return handler.call(handler.calls.size());
  }

  void assertSucceedsAfter(long millis, Reply reply) {
    rig.advance(millis);
    latest().succeed();
    assertThat(reply.code()).isEqualTo(Code.OK);
  }
}
