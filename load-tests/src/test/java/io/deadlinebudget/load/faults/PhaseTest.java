package io.deadlinebudget.load.faults;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.policy.RetryBudget;
import java.util.List;
import org.junit.jupiter.api.Test;

class PhaseTest {
  private static final Metrics NONE = Metrics.parse("");

  private static Phase phase(long callerMillis, Metrics orders) {
    List<Load.Ending> calls = List.of(new Load.Ending(true, true, ofMillis(callerMillis)));
    return new Phase("any", ofSeconds(10), calls, NONE, orders);
  }

  private static Metrics orders(int hedges, int hopsInTime) {
    return Metrics.parse(
        """
        # TYPE deadline_budget_retry_decisions_total counter
        deadline_budget_retry_decisions_total{budget_hedge="true",budget_reason="allowed"} %d.0
        deadline_budget_retry_decisions_total{budget_hedge="true",budget_reason="retry_budget"} 9.0
        deadline_budget_hop_duration_seconds_count{budget_hop="outbound",grpc_status="OK"} 100
        deadline_budget_hop_duration_seconds_bucket{le="0.5"} %d
        deadline_budget_hop_duration_seconds_bucket{le="60.0"} 100
        """
            .formatted(hedges, hopsInTime));
  }

  @Test
  void oneHedgeBeyondWhatWasHeldAndEarnedBreaksTheBound() {
    double tokens = RetryBudget.defaults().capacity() + 100 * 0.1 + 10;
    int hedges = (int) (tokens / RetryBudget.defaults().hedgeCost());
    assertThat(phase(1, orders(hedges, 100)).keptRetryBudgets()).isTrue();
    assertThat(phase(1, orders(hedges + 1, 100)).keptRetryBudgets()).isFalse();
  }

  @Test
  void oneLateCallerOrHopFailsAPhase() {
    assertThat(phase(500, orders(0, 100)).endedInTime()).isTrue();
    assertThat(phase(501, orders(0, 100)).endedInTime()).isFalse();
    assertThat(phase(1, orders(0, 99)).endedInTime()).isFalse();
  }

  @Test
  void aPhaseCountsOnlyWhatHappenedInIt() {
    assertThat(Phase.hedges(orders(21, 100).since(orders(20, 100)))).isEqualTo(1);
  }
}
