package io.deadlinebudget;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BudgetTest {
  @RegisterExtension final Rig rig = new Rig();
  private final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();

  @AfterEach
  void nothingIsLeftBehind() {
    assertThat(Context.current()).isSameAs(Context.ROOT);
    assertThat(rig.time.pendingTimers()).isZero();
    assertThat(rig.heard.ended)
        .extracting(Recorder.Ended::hop)
        .containsExactlyInAnyOrderElementsOf(rig.heard.started);
  }

  @Test
  void outsideAnyDeadlineThereIsNoLimit() {
    Budget budget = Budget.current();

    budget.require("stage", Duration.ofDays(1));
    assertThat(budget.remaining()).isEmpty();
    assertThat(budget.spendable()).isEmpty();
    assertThat(budget.canSpend(Duration.ofDays(1))).isTrue();
    assertThat(budget.timeout("stage", ofSeconds(2))).isEqualTo(ofSeconds(2));
    try (Budget.Scope half = budget.share("half", 0.5)) {
      assertThat(half.budget().remaining()).isEmpty();
    }
  }

  @Test
  void theReserveIsFixedAtTheEntryAndTimesNeverGoNegative() {
    try (Budget.Scope request = request(1000)) {
      rig.advance(400);
      assertThat(Budget.current().remaining()).contains(ofMillis(600));
      assertThat(Budget.current().spendable()).contains(ofMillis(500));
      assertThat(Budget.current().canSpend(ofMillis(500))).isTrue();
      assertThat(Budget.current().canSpend(ofMillis(501))).isFalse();

      rig.advance(500);
      assertThat(Budget.current().canSpend(Duration.ZERO)).isFalse();

      rig.advance(500);
      assertThat(Budget.current().remaining()).contains(Duration.ZERO);
      assertThat(Budget.current().spendable()).contains(Duration.ZERO);
    }
  }

  @Test
  void underAPlainContextDeadlineTheReserveComesFromWhatRemains() {
    Context.CancellableContext plain =
        Context.ROOT.withDeadline(rig.time.deadlineAfter(ofSeconds(1)), rig.time.scheduler());

    plain.run(() -> assertThat(Budget.current().spendable()).contains(ofMillis(900)));
    plain.close();
  }

  @Test
  void requireRefusesAStageBelowItsMinimumWithTheNumbers() {
    try (Budget.Scope request = request(100)) {
      Budget.current().require("render", ofMillis(90));
      Budget.current().require("render", Duration.ZERO);

      Verdict verdict = verdictOf(() -> Budget.current().require("render", ofMillis(91)));

      assertThat(verdict)
          .isEqualTo(
              Verdict.of("orders", "render", Limit.MINIMUM, ofMillis(90))
                  .withNeeded(ofMillis(91))
                  .withStage(Verdict.Stage.NOT_STARTED));
    }
  }

  @Test
  void nothingOpensOnceTheCallerHasLeft() {
    Context.CancellableContext caller = Context.ROOT.withCancellation();
    caller.run(
        () -> {
          try (Budget.Scope request = request(1000)) {
            caller.close();
            Budget budget = Budget.current();

            assertThat(budget.canSpend(ofMillis(1))).isFalse();
            for (Runnable opening :
                List.<Runnable>of(
                    () -> budget.require("a", ofMillis(1)),
                    () -> budget.timeout("b", ofMillis(1)),
                    () -> budget.share("c", 1).close(),
                    () -> budget.spendReserve("d").close())) {
              assertThatThrownBy(opening::run).hasMessage("CANCELLED: the caller has left");
            }
          }
        });
  }

  @Test
  void aTimeoutIsTheLesserOfCapAndBudgetAndNeverRoundsToZero() {
    try (Budget.Scope request = request(1000)) {
      assertThat(Budget.current().timeout("http", ofMillis(50))).isEqualTo(ofMillis(50));
      assertThat(Budget.current().timeout("http", ofSeconds(5))).isEqualTo(ofMillis(900));

      rig.time.advance(ofMillis(900).minusNanos(1));
      assertThat(Budget.current().timeout("http", ofSeconds(5))).isEqualTo(ofMillis(1));

      rig.time.advance(ofNanos(1));
      assertThat(verdictOf(() -> Budget.current().timeout("http", ofSeconds(5))).limit())
          .isEqualTo(Limit.INHERITED);
    }
  }

  @Test
  void aCapEndsItsScopeAndNotTheRequest() {
    try (Budget.Scope request = request(1000);
        Budget.Scope pricing = Budget.current().cap("pricing", ofMillis(80))) {
      rig.advance(79);
      assertThat(pricing.isOver()).isFalse();
      rig.advance(1);

      assertThat(pricing.isOver()).isTrue();
      assertThat(Context.current().isCancelled()).isTrue();
      assertThat(request.isOver()).isFalse();
      assertThat(Verdict.from(pricing.failure()))
          .contains(
              Verdict.of("orders", "pricing", Limit.CAP, ofMillis(80)).withSpent(ofMillis(80)));
    }
    assertThat(rig.heard.ended)
        .extracting(end -> end.outcome().code())
        .containsExactly(Status.Code.DEADLINE_EXCEEDED, Status.Code.OK);
  }

  @Test
  void nestedScopesNeverOutlastTheirParentAndTakeTheReserveOnce() {
    try (Budget.Scope request = request(1000);
        Budget.Scope outer = Budget.current().cap("outer", Duration.ofSeconds(Long.MAX_VALUE));
        Budget.Scope half = Budget.current().share("half", 0.5);
        Budget.Scope inner = Budget.current().cap("inner", ofSeconds(5))) {
      assertThat(outer.budget().spendable()).contains(ofMillis(900));
      assertThat(half.budget().spendable()).contains(ofMillis(450));
      assertThat(inner.budget().spendable()).contains(ofMillis(450));
    }
  }

  @Test
  void aPolicysDefaultTimeoutAppliesOnlyWhereThereIsNoDeadline() {
    HopPolicy policy = HopPolicy.defaults().withDefaultTimeout(ofSeconds(30));
    try (Budget.Scope alone = Budget.current().open("job", policy)) {
      assertThat(alone.budget().remaining().orElseThrow()).isBetween(ofSeconds(1), ofSeconds(30));
    }
    try (Budget.Scope request = request(60_000);
        Budget.Scope within = Budget.current().open("job", policy)) {
      assertThat(within.budget().remaining()).contains(ofSeconds(59));
    }
  }

  @Test
  void aFallbackGetsTheReserveButNotFromWithinAnotherScope() {
    try (Budget.Scope request = request(1000)) {
      try (Budget.Scope part = Budget.current().cap("part", ofMillis(50));
          Budget.Scope fallback = Budget.current().spendReserve("fallback")) {
        assertThat(fallback.budget().spendable()).contains(ofMillis(50));
      }
      rig.advance(900);
      try (Budget.Scope fallback = Budget.current().spendReserve("fallback")) {
        assertThat(fallback.budget().spendable()).contains(ofMillis(100));
      }
      rig.advance(100);
      assertThat(verdictOf(() -> Budget.current().spendReserve("fallback").close()).stage())
          .isEqualTo(Verdict.Stage.NOT_STARTED);
    }
  }

  @Test
  void aDetachedScopeOutlivesTheRequestUpToItsOwnLimit() {
    try (Budget.Scope request = request(100);
        Budget.Scope audit = Budget.current().detach("audit", ofMillis(500))) {
      rig.advance(499);
      assertThat(request.isOver()).isTrue();
      assertThat(audit.isOver()).isFalse();

      rig.advance(1);
      assertThat(Verdict.from(audit.failure()).orElseThrow().limit()).isEqualTo(Limit.EXPLICIT);
    }
  }

  @Test
  void closingCancelsTheScopeOnceAndItsFailureNoLongerChanges() {
    try (Budget.Scope request = request(1000)) {
      Budget.Scope part = Budget.current().cap("part", ofMillis(50));
      Context inside = Context.current();

      part.close();
      part.close();
      rig.advance(60);

      assertThat(inside.isCancelled()).isTrue();
      assertThat(part.failure()).hasMessage("CANCELLED: the scope has been closed");
    }
  }

  @Test
  void aScopeThatIsLeftStaysOpenUntilAnotherThreadClosesIt() {
    Budget.Scope request = request(1000);

    Context inside = request.leave();

    assertThat(Budget.current().remaining()).isEmpty();
    inside.run(() -> assertThat(Budget.current().remaining()).contains(ofSeconds(1)));
    CompletableFuture.runAsync(request::close).join();
    assertThat(inside.isCancelled()).isTrue();
  }

  @Test
  void inObserveOnlyModeScopesReportAndCutNothing() {
    budgets.setMode(Mode.OBSERVE);
    try (Budget.Scope request = request(1000)) {
      Budget.current().require("render", ofSeconds(5));
      assertThat(Budget.current().timeout("http", ofSeconds(5))).isEqualTo(ofSeconds(5));
      try (Budget.Scope part = Budget.current().cap("part", ofMillis(50))) {
        rig.advance(60);

        assertThat(part.isEnforced()).isFalse();
        assertThat(part.isOver()).isFalse();
        assertThat(part.budget().remaining()).contains(ofMillis(940));
      }
    }
    assertThat(rig.heard.ended(Hop.Kind.SCOPE))
        .allMatch(end -> end.outcome().code() == Status.Code.OK)
        .extracting(end -> end.outcome().verdict().orElseThrow().limit())
        .containsExactly(Limit.MINIMUM, Limit.CAP);
  }

  @Test
  void anEntryWithNoTimeIsRefused() {
    assertThat(verdictOf(() -> request(0).close()).stage()).isEqualTo(Verdict.Stage.NOT_STARTED);
    assertThat(verdictOf(() -> request(-5).close()).budget()).isZero();
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, -0.5, 1.01, Double.NaN})
  void aShareOutsideItsRangeIsRefusedWithItsValue(double share) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Budget.current().share("part", share))
        .withMessage("share must be more than 0 and at most 1, but was " + share);
  }

  @Test
  void lengthsThatMakeNoSenseAreRefused() {
    Budget budget = Budget.current();

    assertThatIllegalArgumentException().isThrownBy(() -> budget.cap("a", Duration.ZERO));
    assertThatIllegalArgumentException().isThrownBy(() -> budget.detach("a", Duration.ZERO));
    assertThatIllegalArgumentException().isThrownBy(() -> budget.require("a", ofMillis(-1)));
  }

  private Budget.Scope request(long millis) {
    return budgets.open("request", ofMillis(millis));
  }

  private static Verdict verdictOf(Runnable refused) {
    Throwable thrown = catchThrowable(refused::run);
    assertThat(thrown).hasMessageStartingWith("DEADLINE_EXCEEDED");
    return Verdict.from(thrown).orElseThrow();
  }
}
