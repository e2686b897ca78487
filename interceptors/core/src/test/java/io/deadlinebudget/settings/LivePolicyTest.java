package io.deadlinebudget.settings;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.grpc.Channel;
import io.grpc.Status;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A policy lies over the code's settings, and can be replaced while the service runs. */
class LivePolicyTest {
  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  static BudgetPolicy policy(String json) {
    return BudgetPolicy.parse(json.replace('\'', '"'));
  }

  static HopPolicy cap(long millis) {
    return HopPolicy.defaults().withCap(ofMillis(millis));
  }

  private Channel toStore(DeadlineBudgets budgets) {
    return rig.virtualChannel(rig.virtualServer(store.service()), budgets::configure);
  }

  private long millisSent(Channel channel) {
    Reply.get(channel, rig.within(1000));
    return store.call(store.calls.size()).received;
  }

  private static long millisOf(Budget.Scope scope) {
    try (scope) {
      return scope.budget().remaining().map(Duration::toMillis).orElse(-1L);
    }
  }

  @Test
  void anUpdateReplacesTheFileWholeAndAnEmptyOneGoesBackToTheCode() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .outbound("shop.Store/Get", cap(50))
            .policy(policy("{'outbound': {'shop.Store/Get': {'cap': '80ms'}}}"))
            .build();
    Channel channel = toStore(budgets);
    assertThat(millisSent(channel)).isEqualTo(80);

    budgets.update(policy("{'outbound': {'shop.Store/Get': {'cap': 'none'}}}"));
    assertThat(millisSent(channel)).isEqualTo(1000);

    budgets.update(policy("{}"));
    assertThat(millisSent(channel)).isEqualTo(50);
    assertThat(budgets.policy().resolve(Section.OUTBOUND, "shop.Store/Get")).isEqualTo(cap(50));
  }

  @Test
  void aCallKeepsThePolicyThatItBeganWith() {
    DeadlineBudgets budgets = rig.virtualBudgets("store").build();
    Channel channel = rig.virtualChannel(rig.virtualServer(budgets::configure, store.service()));
    Reply before = Reply.get(channel, rig.within(1000));

    budgets.update(policy("{'inbound': {'*': {'cap': '10ms'}}}"));
    Reply after = Reply.get(channel, rig.within(1000));
    rig.advance(500);

    assertThat(before.isClosed()).isFalse();
    assertThat(after.verdict().budget()).isEqualTo(ofMillis(10));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "{'outbound': {'*': {'minimum': '60ms'}}} | 60ms",
        "{'service': 'store'} | $.service"
      })
  void aBadUpdateIsRefusedAndCountedAndChangesNothing(String json, String named) {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders").outbound("shop.Store/Get", cap(50)).build();
    BudgetPolicy before = budgets.policy();

    assertThatThrownBy(() -> budgets.update(policy(json)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(named);

    assertThat(rig.heard.refusedConfigs).hasSize(1);
    assertThat(budgets.policy()).isEqualTo(before);
  }

  @Test
  void aSwitchedModeOutlastsUpdatesUntilOneChangesThatMode() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders").policy(policy("{'mode': 'enforce'}")).build();

    budgets.setMode(Mode.OBSERVE);
    budgets.update(policy("{'mode': 'enforce', 'edge': true}"));
    assertThat(budgets.policy().mode()).contains(Mode.OBSERVE);

    budgets.update(policy("{'mode': 'observe'}"));
    budgets.update(policy("{'mode': 'enforce'}"));
    assertThat(budgets.policy().mode()).contains(Mode.ENFORCE);
  }

  @Test
  void switchingTheServicesModeWinsOverAModeForAWholeSection() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .policy(policy("{'outbound': {'*': {'cap': '50ms', 'mode': 'enforce'}}}"))
            .build();

    budgets.setMode(Mode.OBSERVE);

    assertThat(millisSent(toStore(budgets))).isEqualTo(1000);
  }

  @Test
  void switchingANamesModeWinsOverTheFilesModeForIt() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .policy(policy("{'outbound': {'shop.Store/Get': {'cap': '50ms', 'mode': 'enforce'}}}"))
            .build();
    Channel channel = toStore(budgets);

    budgets.setMode("shop.Store/Get", Mode.OBSERVE);
    assertThat(millisSent(channel)).isEqualTo(1000);

    budgets.clearMode("shop.Store/Get");
    assertThat(millisSent(channel)).isEqualTo(50);
  }

  @Test
  void aScopesNameReplacesTheCodesCapAndAStarOnlyFillsIn() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("jobs")
            .policy(
                policy(
                    "{'scopes': {'pricing': {'cap': '200ms'}, 'free': {'cap': 'none'}, '*': {'cap': '30ms'}}}"))
            .build();

    try (Budget.Scope job = budgets.open("job", ofSeconds(1))) {
      assertThat(millisOf(Budget.current().cap("pricing", ofMillis(80)))).isEqualTo(200);
      assertThat(Budget.current().timeout("pricing", ofMillis(80))).isEqualTo(ofMillis(200));
      assertThat(millisOf(Budget.current().cap("free", ofMillis(80)))).isEqualTo(900);
      assertThat(millisOf(Budget.current().cap("other", ofMillis(80)))).isEqualTo(80);
      assertThat(millisOf(Budget.current().open("other", HopPolicy.defaults()))).isEqualTo(30);
    }
  }

  @Test
  void aRoutesLimitCanBeObservedBeforeItIsEnforced() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("edge")
            .entry("GET /card", cap(300).withPriority(Priority.CRITICAL))
            .policy(policy("{'entries': {'GET /card': {'mode': 'observe'}}}"))
            .build();

    try (Budget.Scope route = budgets.open("GET /card")) {
      rig.advance(400);
      assertThat(route.isOver()).isFalse();
    }
    Recorder.Ended observed = rig.heard.ended.get(0);
    assertThat(observed.outcome().code()).isEqualTo(Status.Code.OK);
    assertThat(observed.outcome().verdict().orElseThrow().limit()).isEqualTo(Limit.CAP);
    assertThat(observed.hop().priority()).isEqualTo(Priority.CRITICAL);
    assertThat(millisOf(budgets.open("GET /card", ofSeconds(2)))).isEqualTo(2000);

    budgets.update(BudgetPolicy.empty());
    assertThat(millisOf(budgets.open("GET /card"))).isEqualTo(300);
    assertThat(millisOf(budgets.open("GET /card", ofSeconds(2)))).isEqualTo(300);
    assertThat(millisOf(budgets.open("GET /other"))).isEqualTo(30_000);
  }

  @Test
  void theExplanationNamesTheSourceOfEachValue() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .inbound(cap(500))
            .admission("shop.Store", Admission.concurrency(8))
            .policy(policy("{'inbound': {'shop.Store/Get': {'minimum': '20ms'}}}"))
            .build();
    budgets.setMode("shop.Store", Mode.OBSERVE);

    assertThat(budgets.explain(Section.INBOUND, "shop.Store/Get"))
        .contains(
            "cap: 500ms (code $.inbound.*.cap)",
            "minimum: 20ms (file $.inbound.shop.Store/Get.minimum)",
            "defaultTimeout: 30s (default)",
            "mode: observe (setMode $.modes.shop.Store)",
            "(code $.admission.shop.Store)");
  }

  @Test
  void aRouteIsExplainedWithItsAdmissionAndNoDefaultTimeout() {
    DeadlineBudgets budgets = rig.virtualBudgets("orders").admission(Admission.adaptive()).build();

    assertThat(budgets.explain(Section.ENTRIES, "GET /card"))
        .contains("defaultTimeout: none (default)", "(code $.admission.*)");
    assertThat(budgets.explain(Section.ENTRIES, "nightly-report"))
        .contains("defaultTimeout: 30s (default)")
        .doesNotContain("admission");
  }
}
