package io.deadlinebudget.policy;

import static io.deadlinebudget.policy.BudgetPolicy.Section.ENTRIES;
import static io.deadlinebudget.policy.BudgetPolicy.Section.INBOUND;
import static io.deadlinebudget.policy.BudgetPolicy.Section.OUTBOUND;
import static io.deadlinebudget.policy.BudgetPolicy.Section.SCOPES;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BudgetPolicyTest {
  private static final HopPolicy ANY = HopPolicy.defaults();
  private static final String GET_ORDER = "shop.Orders/GetOrder";

  /** Parses JSON that is written with single quotes. */
  static BudgetPolicy parse(String json) {
    return BudgetPolicy.parse(json.replace('\'', '"'));
  }

  @Test
  void aStoredFileOfVersionOneOpensWhole() throws IOException {
    BudgetPolicy policy =
        BudgetPolicy.read(Path.of("src/test/resources/policy-seeds/version-1.json"));

    assertThat(policy.service()).contains("orders");
    assertThat(policy.mode()).contains(Mode.OBSERVE);
    assertThat(policy.edge()).contains(true);
    assertThat(policy.upwardRetryStop()).contains(false);
    assertThat(policy.downwardRetryStop()).contains(false);
    assertThat(policy.reserve()).contains(Reserve.fraction(0.2, ofMillis(5), ofMillis(500)));
    assertThat(policy.modes()).isEqualTo(Map.of("shop.Store", Mode.ENFORCE));
    assertThat(policy.resolve(INBOUND, GET_ORDER))
        .isEqualTo(
            ANY.withCap(ofSeconds(2)).withDefaultTimeout(ofSeconds(1)).withMinimum(ofMillis(20)));
    assertThat(policy.resolve(INBOUND, "shop.Orders/Export"))
        .isEqualTo(ANY.withDefaultTimeout(ofSeconds(1)).withPriority(Priority.BACKGROUND));
    assertThat(policy.mode(INBOUND, "shop.Orders/Export")).contains(Mode.ENFORCE);
    assertThat(policy.resolve(OUTBOUND, "shop.Store/GetCached"))
        .isEqualTo(ANY.withCap(ofMillis(50)).withMinimum(ofNanos(500_000)));
    assertThat(policy.hops(ENTRIES)).isEqualTo(Map.of("GET /cards/{id}", cap(300)));
    assertThat(policy.mode(ENTRIES, "GET /cards/{id}")).contains(Mode.OBSERVE);
    assertThat(policy.hops(SCOPES)).isEqualTo(Map.of("jdbc/query", cap(150)));
    Step cacheThenQuery =
        Step.sequence(List.of(Step.call("shop.Store/GetCached"), Step.call("shop.Store/Query")));
    assertThat(policy.calls(INBOUND, GET_ORDER).orElseThrow().parts())
        .containsExactly(
            Step.parallel(List.of(cacheThenQuery, Step.scope("jdbc/query", List.of()))),
            Step.scope("pricing", List.of(Step.call("shop.Prices/Quote"))));
    assertThat(policy.admission())
        .containsEntry("*", Admission.adaptive())
        .containsEntry(
            "shop.Orders/Export",
            Admission.adaptive()
                .withRange(2, 16)
                .withStreams(true)
                .withHoldAfterCancel(ofSeconds(5)))
        .containsEntry("shop.Orders/Poll", Admission.none())
        .containsEntry(
            "shop.Reports",
            Admission.concurrency(8).withQueueBound(100).withShedCode(Status.Code.UNAVAILABLE));
    assertThat(policy.retryBudget())
        .contains(
            RetryBudget.defaults()
                .withTokensPerSuccess(0.2)
                .withTokensPerSecond(2)
                .withCapacity(40)
                .withInitialTokens(30)
                .withRetryCost(1.5)
                .withHedgeCost(4)
                .sharedAs("stores"));
    assertThat(policy.toJson()).contains("Never change this file", "The cache is tried first.");
    assertThat(policy.warnings()).isEmpty();
  }

  @Test
  void aPolicyThatIsBuiltInCodeIsWrittenAsPeopleWouldWriteIt() {
    BudgetPolicy policy =
        BudgetPolicy.empty()
            .withHop(OUTBOUND, "shop.Store/GetCached", cap(50))
            .withMode(OUTBOUND, "shop.Store/GetCached", Mode.OBSERVE)
            .withHop(INBOUND, "*", cap(2500))
            .withCalls(INBOUND, GET_ORDER, List.of(Step.call("shop.Store/GetCached")))
            .withAdmission("*", Admission.concurrency(8))
            .withRetryBudget(RetryBudget.defaults().withCapacity(5))
            .withReserve(Reserve.fraction(0.1))
            .withService("orders");

    assertThat(policy.toJson())
        .isEqualTo(
            """
            {
              "version": 1,
              "service": "orders",
              "reserve": {"fraction": 0.1},
              "admission": {"*": {"concurrency": 8}},
              "inbound": {
                "*": {"cap": "2.5s"},
                "shop.Orders/GetOrder": {"calls": ["shop.Store/GetCached"]}
              },
              "outbound": {"shop.Store/GetCached": {"cap": "50ms", "mode": "observe"}},
              "retryBudget": {"capacity": 5}
            }
            """);
    assertThat(BudgetPolicy.parse(policy.toJson())).isEqualTo(policy).hasSameHashCodeAs(policy);
  }

  @Test
  void everyValueThatTheBuilderTakesSurvivesAFile() {
    Duration longest = ofSeconds(Long.MAX_VALUE, 999_999_999);
    for (Reserve reserve :
        List.of(
            Reserve.none(), Reserve.fixed(ofNanos(1)), Reserve.fraction(1e-9, longest, longest))) {
      assertThat(throughAFile(BudgetPolicy.empty().withReserve(reserve)).reserve())
          .contains(reserve);
    }
    for (Admission admission :
        List.of(
            Admission.adaptive(),
            Admission.none(),
            Admission.adaptive().withRange(1, 1000),
            Admission.concurrency(1).withQueueBound(0))) {
      assertThat(throughAFile(BudgetPolicy.empty().withAdmission("a.B", admission)).admission())
          .isEqualTo(Map.of("a.B", admission));
    }
    for (RetryBudget budget :
        List.of(
            RetryBudget.unlimited(),
            RetryBudget.defaults().withCapacity(RetryBudget.defaults().capacity()),
            RetryBudget.defaults().withCapacity(5).withCapacity(50))) {
      assertThat(throughAFile(BudgetPolicy.empty().withRetryBudget(budget)).retryBudget())
          .contains(budget);
    }
  }

  @Test
  void theUpperPolicyWinsSettingBySetting() {
    BudgetPolicy code =
        BudgetPolicy.empty()
            .withEdge(true)
            .withHop(OUTBOUND, "a.B", cap(50).withMinimum(ofMillis(5)))
            .withAdmission("*", Admission.concurrency(8))
            .withRetryBudget(RetryBudget.defaults().withRetryCost(2));

    BudgetPolicy inForce =
        code.overlaidWith(
            parse(
                "{'outbound':{'a.B':{'cap':'80ms'}},'admission':{'*':{'queueBound':3}},"
                    + "'retryBudget':{'capacity':4}}"));

    assertThat(inForce.edge()).contains(true);
    assertThat(inForce.resolve(OUTBOUND, "a.B/C")).isEqualTo(cap(80).withMinimum(ofMillis(5)));
    assertThat(inForce.admission().get("*")).isEqualTo(Admission.concurrency(8).withQueueBound(3));
    assertThat(inForce.retryBudget())
        .contains(RetryBudget.defaults().withRetryCost(2).withCapacity(4));
    assertThat(code.overlaidWith(parse("{}"))).isEqualTo(code);
  }

  @Test
  void noneRemovesACapAndKeepsAWiderOneAway() {
    BudgetPolicy code =
        BudgetPolicy.empty().withHop(INBOUND, "*", cap(900)).withHop(INBOUND, "a.B/C", cap(50));

    BudgetPolicy inForce = code.overlaidWith(parse("{'inbound':{'a.B/C':{'cap':'none'}}}"));

    assertThat(inForce.resolve(INBOUND, "a.B/C")).isEqualTo(ANY);
    assertThat(inForce.source(INBOUND, "a.B/C", "cap")).contains("$.inbound.a.B/C.cap");
    assertThat(inForce.resolve(INBOUND, "a.B/D")).isEqualTo(cap(900));
    assertThat(inForce.source(INBOUND, "a.B/D", "cap")).contains("$.inbound.*.cap");
  }

  @Test
  void theNarrowestModeWinsAndASectionsOwnBreaksATie() {
    BudgetPolicy policy =
        parse("{'modes':{'a.B/C':'observe','a.B':'observe'},'inbound':{'a.B':{'mode':'enforce'}}}");

    assertThat(policy.mode(INBOUND, "a.B/C")).contains(Mode.OBSERVE);
    assertThat(policy.mode(INBOUND, "a.B/D")).contains(Mode.ENFORCE);
    assertThat(policy.mode(OUTBOUND, "a.B/D")).contains(Mode.OBSERVE);
    assertThat(policy.mode(SCOPES, "a.B")).isEmpty();
  }

  @Test
  void aMinimumThatFallsThroughToALowerCapIsRefusedUnlessTheOtherLayerMendsIt() {
    BudgetPolicy file = parse("{'outbound':{'*':{'cap':'50ms'},'a.B/C':{'minimum':'60ms'}}}");

    assertThatIllegalArgumentException()
        .isThrownBy(() -> BudgetPolicy.empty().overlaidWith(file))
        .withMessageContaining("at $.outbound.a.B/C.minimum: the minimum of 60ms")
        .withMessageContaining("50ms at $.outbound.*.cap");
    assertThat(BudgetPolicy.empty().withHop(OUTBOUND, "a.B", cap(70)).overlaidWith(file).warnings())
        .isEmpty();
  }

  @Test
  void aNameCannotLeaveTheWiderAdmissionWithoutSayingWhatItGets() {
    BudgetPolicy code = BudgetPolicy.empty().withAdmission("*", Admission.concurrency(8));

    assertThatIllegalArgumentException()
        .isThrownBy(() -> code.overlaidWith(parse("{'admission':{'a.B':{'queueBound':1}}}")))
        .withMessageContaining("at $.admission.a.B: has no concurrency");
  }

  @Test
  void theInterruptFallsThroughIsStoredAndIsOnlyForRequests() throws IOException {
    BudgetPolicy policy =
        BudgetPolicy.read(Path.of("src/test/resources/policy-seeds/version-1-interrupt.json"));

    assertThat(policy.resolve(INBOUND, GET_ORDER)).isEqualTo(ANY.withInterrupt(true));
    assertThat(policy.resolve(INBOUND, "shop.Orders/Export").interrupt()).contains(false);
    assertThat(throughAFile(policy)).isEqualTo(policy);
    assertThatThrownBy(
            () -> policy.withHop(BudgetPolicy.Section.OUTBOUND, "*", ANY.withInterrupt(true)))
        .hasMessageContaining("inbound or entries, but was outbound");
  }

  @Test
  void whatSetsNothingEqualsTheEmptyPolicy() {
    assertThat(parse("{'version':1,'$schema':'x','inbound':{'*':{}},'retryBudget':{},'mode':null}"))
        .isEqualTo(BudgetPolicy.empty().withHop(INBOUND, "*", ANY))
        .isEqualTo(BudgetPolicy.empty());
  }

  private static BudgetPolicy throughAFile(BudgetPolicy policy) {
    return BudgetPolicy.parse(policy.toJson());
  }

  private static HopPolicy cap(int millis) {
    return ANY.withCap(ofMillis(millis));
  }
}
