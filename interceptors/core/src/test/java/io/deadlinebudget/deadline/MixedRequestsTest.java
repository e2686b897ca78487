package io.deadlinebudget.deadline;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.grpc.Channel;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MixedRequestsTest {
  @RegisterExtension final Rig rig = new Rig();

  @Test
  void aMethodsHeavyRequestsDoNotLockItsCheapOnesOutOfAnIdleServer() {
    Backend store = new Backend();
    store.script =
        call -> {
          var unused =
              rig.time
                  .scheduler()
                  .schedule(call::succeed, call.received > 100 ? 200 : 1, TimeUnit.MILLISECONDS);
        };
    DeadlineBudgets budgets =
        rig.virtualBudgets("store").admission(Admission.concurrency(100)).build();
    Channel channel = rig.virtualChannel(rig.virtualServer(budgets::configure, store.service()));
    List<Reply> cheap = new ArrayList<>();

    for (int tick = 0; tick < 200; tick++) {
      Reply.get(channel, rig.within(1000));
      if (tick >= 50) {
        cheap.add(Reply.get(channel, rig.within(100)));
      }
      rig.advance(100);
    }

    assertThat(cheap).extracting(Reply::code).containsOnly(Code.OK);
  }
}
