package io.deadlinebudget.spi;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class OutboundHopTest {
  @RegisterExtension final Caller caller = new Caller();

  private OutboundHop start(String host) throws Exception {
    return caller.call(() -> OutboundHop.start(Context.current(), "http", host));
  }

  @Test
  void namesAreBoundedButOneThatAPolicyNamesIsKept() throws Exception {
    caller.budgets.update(BudgetPolicy.parse("{\"scopes\":{\"http/named\":{\"cap\":\"1s\"}}}"));
    for (int i = 0; i < 500; i++) {
      start("host" + i).end(Status.Code.OK, new Metadata());
    }
    start("named").end(Status.Code.OK, new Metadata());

    List<String> labels =
        caller.heard.ended(Hop.Kind.SCOPE).stream()
            .map(end -> end.hop().label())
            .distinct()
            .toList();
    assertThat(labels).hasSizeLessThanOrEqualTo(202).contains("http/other", "http/named");
  }

  @Test
  void aHopThatHasEndedIsNeverCutAndIsReportedOnce() throws Exception {
    OutboundHop hop = start("host0");
    hop.end(Status.Code.OK, new Metadata());
    caller.advance(120_000);
    hop.end(Status.Code.UNAVAILABLE, new Metadata());

    assertThat(hop.failure() == null).isTrue();
    assertThat(caller.heard.ended(Hop.Kind.SCOPE)).hasSize(1);
  }

  @Test
  void anObservedResponseThatNobodyReadsIsReportedWithItsRequest() throws Exception {
    caller.budgets.update(BudgetPolicy.parse("{\"mode\":\"observe\"}"));
    start("host0").handOver(() -> {});

    assertThat(caller.outcome().code()).isEqualTo(Status.Code.OK);
  }

  @Test
  void workThatWasHandedOffHearsThatItHasOutlivedItsRequest() throws Exception {
    AtomicBoolean outlived = new AtomicBoolean();
    OutboundHop hop =
        caller.call(
            () -> {
              OutboundHop started = OutboundHop.start(Budget.current().handOff(), "http", "host0");
              started.handOver(() -> outlived.set(true));
              assertThat(outlived).isFalse();
              return started;
            });

    assertThat(outlived).isTrue();
    assertThat(hop.failure() == null).isTrue();
  }

  @Test
  void aContextWithNoBudgetStartsNoHop() {
    assertThat(OutboundHop.start(Context.ROOT.withCancellation(), "http", "host0")).isNull();
  }
}
