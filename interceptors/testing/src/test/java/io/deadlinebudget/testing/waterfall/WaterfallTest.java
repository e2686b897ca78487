package io.deadlinebudget.testing.waterfall;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.virtualtime.VirtualTime;
import org.junit.jupiter.api.Test;

class WaterfallTest {
  private final VirtualTime time = new VirtualTime(Long.MAX_VALUE - 1000);
  private final Waterfall waterfall = new Waterfall();
  private final DeadlineBudgets budgets =
      DeadlineBudgets.builder("jobs")
          .ticker(time.ticker())
          .scheduler(time.scheduler())
          .addListener(waterfall)
          .build();

  @Test
  void aHopIsOpenUntilItEnds() throws Exception {
    try (Budget.Scope job = budgets.open("report", ofMillis(300))) {
      time.advance(ofMillis(120));
      assertThat(waterfall.awaitEnded(ofMillis(1))).isFalse();
      assertThat(waterfall.render()).contains("| open");
      assertThatThrownBy(waterfall.rows().get(0)::code).hasMessageContaining("has not ended");
    }
    assertThat(waterfall.awaitEnded(ZERO)).isTrue();
    Row row = waterfall.rows().get(0);
    assertThat(row.granted()).contains(ofMillis(300));
    assertThat(row.reserve()).isEqualTo(ofMillis(30));
    assertThat(row.spent()).isEqualTo(ofMillis(120));
    assertThat(waterfall.render().lines()).allMatch(line -> line.length() <= 100);
  }

  @Test
  void aHopThatWasClearedIsIgnoredWhenItEnds() throws Exception {
    try (Budget.Scope job = budgets.open("report", ofMillis(300))) {
      waterfall.clear();
    }
    assertThat(waterfall.render()).isEqualTo("(no hops)\n");
    try (Budget.Scope job = budgets.open("report", ofMillis(300))) {
      assertThat(waterfall.awaitEnded(ZERO)).isFalse();
    }
  }

  @Test
  void namesCannotSteerTheTerminal() {
    budgets.open("a\033[2J\n%s" + "x".repeat(500), ofMillis(300)).close();
    assertThat(waterfall.render()).matches("([ -~]{1,110}\n){2}");
  }

  @Test
  void hopsPastTheLimitAreCountedAndNotKept() {
    for (int i = 0; i < 10_003; i++) {
      budgets.open("report", ofMillis(300)).close();
    }
    assertThat(waterfall.rows()).hasSize(10_000);
    assertThat(waterfall.render()).endsWith("(3 later hops were not recorded)\n");
  }

  @Test
  void askingForAHopThatIsNotThereSaysWhatWasFound() {
    assertThatThrownBy(() -> waterfall.inbound("store"))
        .hasMessageContaining("expected 1 INBOUND hop in \"store\", but found 0");
  }
}
