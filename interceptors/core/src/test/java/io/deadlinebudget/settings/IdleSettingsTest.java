package io.deadlinebudget.settings;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.grpc.CallOptions;
import io.grpc.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No setting does nothing in silence. */
class IdleSettingsTest {
  private static final Logger logger =
      Logger.getLogger("io.deadlinebudget.internal.settings.SettingsAudit");

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final List<String> logged = new ArrayList<>();

  @BeforeEach
  void captureTheLog() {
    store.script = Backend.Served::succeed;
    logger.setFilter(record -> !logged.add(record.getMessage()));
    rig.afterwards(() -> logger.setFilter(null));
  }

  private static HopPolicy cap(long millis) {
    return HopPolicy.defaults().withCap(ofMillis(millis));
  }

  private Channel toStore(DeadlineBudgets budgets, ServiceConfig config) {
    return rig.virtualChannel(
        rig.virtualServer(store.service()), b -> budgets.configure(b, config));
  }

  @ParameterizedTest
  @CsvSource({
    "shop.Store/get, shop.Store/Get",
    "Store/Get, shop.Store/Get",
    "shop.Store.Get, shop.Store/Get",
    "shop.Store/Gte, shop.Store/Get",
    "store, shop.Store"
  })
  void aMisspeltNameIsLoggedOnceWithTheNearestRealOne(String written, String meant) {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders").outbound(written, cap(50)).mode(written, Mode.OBSERVE).build();
    Channel channel = toStore(budgets, ServiceConfig.empty());

    Reply.get(channel, CallOptions.DEFAULT);
    Reply.get(channel, CallOptions.DEFAULT);

    assertThat(budgets.warnings())
        .extracting(Warning::path)
        .containsExactly("$.outbound." + written, "$.modes." + written);
    assertThat(logged).hasSize(2).allMatch(line -> line.endsWith('"' + meant + '"'));
  }

  @Test
  void aNameThatHasNotBeenCalledYetIsLoggedOnlyAfterAMinuteAndClearsWhenItIs() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders").outbound("shop.Store/Upload", cap(50)).build();
    Channel channel = toStore(budgets, ServiceConfig.empty());

    Reply.get(channel, CallOptions.DEFAULT);
    assertThat(logged).isEmpty();
    rig.advance(60_000);
    Reply.get(channel, CallOptions.DEFAULT);
    assertThat(logged)
        .singleElement()
        .asString()
        .contains("shop.Store/Upload", "matched nothing so far");

    Reply.open(channel, Methods.UPLOAD, CallOptions.DEFAULT).finish();
    assertThat(budgets.warnings()).isEmpty();
  }

  @Test
  void aServersOwnMethodsShowAWrongNameAtStartUpAndAfterAnUpdate() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("store")
            .inbound("shop.Store/Put", cap(50))
            .admission("shop.Reports", Admission.adaptive())
            .build();

    assertThat(budgets.checkNames(rig.virtualServer(budgets::configure, store.service())))
        .extracting(Warning::path)
        .containsExactly("$.admission.shop.Reports");
    budgets.update(LivePolicyTest.policy("{'inbound': {'shop.Store/Lsit': {'cap': '1s'}}}"));

    assertThat(logged).hasSize(2).last().asString().contains("names no method", "shop.Store/List");
  }

  @Test
  void twoNamesOneLetterApartAreNotTakenForATypo() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .outbound("shop.Store/Get", cap(50))
            .outbound("shop.Store/Gets", cap(80))
            .build();

    Reply.get(toStore(budgets, ServiceConfig.empty()), CallOptions.DEFAULT);

    assertThat(logged).isEmpty();
  }

  @Test
  void aMinimumInTheFileThatIsAboveTheCodesCapIsFound() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("jobs")
            .policy(LivePolicyTest.policy("{'scopes': {'*': {'minimum': '100ms'}}}"))
            .build();

    try (Budget.Scope job = budgets.open("job")) {
      assertThatThrownBy(() -> Budget.current().cap("pricing", ofMillis(50)))
          .hasMessageContaining("limit=minimum");
    }

    assertThat(budgets.warnings())
        .singleElement()
        .asString()
        .contains("$.scopes.pricing", "100ms", "50ms");
    assertThat(logged).hasSize(1);
  }

  @Test
  void aMisspeltScopeIsFound() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("jobs")
            .policy(LivePolicyTest.policy("{'scopes': {'jdbc/qeury': {'cap': '1s'}}}"))
            .build();

    try (Budget.Scope job = budgets.open("job")) {
      Budget.current().cap("jdbc/query", ofMillis(5)).close();
    }

    assertThat(logged).singleElement().asString().contains("$.scopes.jdbc/qeury", "jdbc/query");
  }

  @Test
  void aMisspeltRetryEntryIsFoundAndOneThatIsMerelyNotCalledIsNot() {
    String json =
        "{'methodConfig': [{'name': [{'service': 'shop.Store', 'method': 'Upload'}, {'service': 'shop.Store', 'method': 'Put'}, {'service': 'Store', 'method': 'Get'}], 'timeout': '1s'}]}";
    DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
    Channel channel = toStore(budgets, ServiceConfig.parse(json.replace('\'', '"')));

    Reply.open(channel, Methods.PUT, CallOptions.DEFAULT).finish("request");
    Reply.get(channel, CallOptions.DEFAULT);

    assertThat(budgets.warnings())
        .singleElement()
        .asString()
        .contains("$.methodConfig[0]", "\"Store/Get\"", "\"shop.Store/Get\"");
    assertThat(logged).hasSize(1);
  }

  @Test
  void limitsThatOthersDefeatAreWarningsSoTheServiceStillStarts() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders")
            .reserve(Reserve.fixed(ofMillis(200)))
            .inbound(cap(100))
            .outbound(HopPolicy.defaults().withMinimum(ofMillis(150)))
            .build();
    assertThat(logged).hasSize(2);

    Reply.get(toStore(budgets, Configs.of("'timeout': '0.12s'")), CallOptions.DEFAULT);

    assertThat(budgets.warnings())
        .hasSize(3)
        .last()
        .asString()
        .contains("150ms", "timeout of 120ms");
  }

  @Test
  void aCapBelowTheCalleesMinimumIsFoundAtTheFirstRefusal() {
    DeadlineBudgets callee =
        rig.virtualBudgets("store").inbound(HopPolicy.defaults().withMinimum(ofMillis(60))).build();
    DeadlineBudgets budgets =
        rig.virtualBudgets("orders").outbound("shop.Store/Get", cap(50)).build();

    Reply.get(
        rig.virtualChannel(
            rig.virtualServer(callee::configure, store.service()), budgets::configure),
        CallOptions.DEFAULT);

    assertThat(logged)
        .singleElement()
        .asString()
        .contains("$.outbound.shop.Store/Get.cap", "50ms", "60ms");
  }
}
