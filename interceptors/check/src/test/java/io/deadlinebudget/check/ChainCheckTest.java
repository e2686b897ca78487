package io.deadlinebudget.check;

import static io.deadlinebudget.check.Fixtures.config;
import static io.deadlinebudget.check.Fixtures.policy;
import static io.deadlinebudget.check.Fixtures.retries;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChainCheckTest {
  private static final String CACHE_THEN_QUERY =
      "'inbound':{'s.Orders/Get':{'calls':['s.Store/Cached','s.Store/Query']}}";
  private static final String ONE_QUERY = "'inbound':{'s.Orders/Get':{'calls':['s.Store/Query']}}";
  private static final String CAPPED_QUERY = ONE_QUERY + ",'outbound':{'*':{'cap':'100ms'}}";

  @Test
  void aChainThatFitsPassesWithNoFinding() throws IOException {
    Path folder = Path.of("src/test/resources/shop");
    Report report =
        new ChainCheck()
            .policy(folder.resolve("gateway.json"))
            .policy(folder.resolve("orders.json"))
            .policy(folder.resolve("store.json"))
            .serviceConfig("*", folder.resolve("retries.json"))
            .run(ofMillis(400));
    assertTrue(report.passed(), report::toString);

    assertThat(report.findings()).isEmpty();
    assertThat(report.mostCalls()).containsEntry("store jdbc/query", 5L);
  }

  @Test
  void aCapBelowItsCalleesMinimumNamesBothFiles() {
    ChainCheck check =
        orders("'outbound':{'s.Store/Query':{'cap':'50ms'}}")
            .policy("store.json", policy("'inbound':{'*':{'minimum':'60ms'}}"));

    assertThat(lines(check).get(0))
        .isEqualTo(
            "error: orders.json at $.outbound.s.Store/Query.cap: the call from orders to s.Store/Query may"
                + " take 50ms, which is too little for the minimum of 60ms in store.json at"
                + " $.inbound.*.minimum, so every such call fails; raise this limit or lower the"
                + " minimum [cap-below-minimum]");
  }

  @Test
  void aCapForAllMethodsIsOnlyAWarningWhereTheCallIsNotKnownToBeMade() {
    ChainCheck check =
        orders("'outbound':{'*':{'cap':'50ms'}}")
            .policy("db.json", policy("'inbound':{'s.Store/Query':{'minimum':'50ms'}}"));

    assertThat(summary(check)).contains("WARNING CAP_BELOW_MINIMUM $.outbound.*.cap");
  }

  @Test
  void aConfigsTimeoutBelowTheOutboundMinimumIsAnError() {
    ChainCheck check =
        orders(ONE_QUERY + ",'outbound':{'*':{'minimum':'60ms'}}")
            .serviceConfig("orders", "channel.json", config("'timeout':'0.05s'"));

    assertThat(summary(check)).containsExactly("ERROR CAP_BELOW_MINIMUM $.methodConfig[0].timeout");
  }

  @Test
  void capsThatAddUpToMoreThanTheBudgetFailInSequenceAndPassInParallel() {
    String caps = ",'outbound':{'s.Store':{'cap':'150ms'}}";

    assertThat(lines(orders(CACHE_THEN_QUERY + caps)))
        .singleElement()
        .asString()
        .startsWith("error: orders.json at $.outbound.s.Store.cap")
        .contains(
            "s.Store/Cached can take 150ms of the 270ms", "s.Store/Query gets 120ms of the 150ms");
    assertThat(
            lines(
                orders(CACHE_THEN_QUERY.replace("[", "[{'parallel':[").replace("]", "]}]") + caps)))
        .isEmpty();
  }

  @Test
  void aHopWithNoBoundIsAnErrorOnlyIfItCanTakeWhatAnotherNeeds() {
    assertThat(summary(orders(CACHE_THEN_QUERY)))
        .containsExactly(
            "WARNING NO_BOUND $.outbound.s.Store/Cached.cap",
            "WARNING NO_BOUND $.outbound.s.Store/Query.cap");
    assertThat(summary(orders(CACHE_THEN_QUERY + ",'outbound':{'s.Store/Query':{'cap':'90ms'}}")))
        .containsExactly("ERROR NO_BOUND $.outbound.s.Store/Cached.cap");
  }

  @Test
  void aCapThatTheDeadlineNeverLetsFireIsNoBound() {
    assertThat(summary(orders(ONE_QUERY + ",'outbound':{'*':{'cap':'2s'}}")))
        .containsExactly("WARNING NO_BOUND $.outbound.*.cap");
  }

  @Test
  void aMinimumThatTheDeadlineCannotMeetIsAnError() {
    assertThat(summary(orders(ONE_QUERY + ",'outbound':{'*':{'minimum':'280ms'}}")))
        .contains("ERROR DEADLINE_BELOW_MINIMUM $.outbound.*.minimum");
    assertThat(summary(orders(ONE_QUERY + ",'reserve':{'fixed':'1s'}")))
        .contains("ERROR DEADLINE_BELOW_MINIMUM $.reserve");
  }

  @Test
  void losingTheSecondAttemptIsAnErrorAndLosingALaterOneAWarning() {
    String backoff = "BACKOFF_CANNOT_FIT $.methodConfig[0].retryPolicy.initialBackoff";
    String attempt = "ATTEMPT_CANNOT_FIT $.methodConfig[0].retryPolicy.perAttemptRecvTimeout";

    assertThat(withConfig(retries(3, "0.09s", ""))).containsExactly("ERROR " + backoff);
    assertThat(withConfig(retries(3, "0.04s", ""))).containsExactly("WARNING " + backoff);
    assertThat(withConfig(retries(2, "0.01s", ",'perAttemptRecvTimeout':'0.09s'")))
        .containsExactly("ERROR " + attempt);
    assertThat(withConfig(retries(2, "0.01s", ",'perAttemptRecvTimeout':'0.06s'")))
        .containsExactly("WARNING " + attempt);
    assertThat(withConfig(retries(2, "0.01s", ",'perAttemptRecvTimeout':'0.04s'"))).isEmpty();
    assertThat(withConfig("'hedgingPolicy':{'maxAttempts':2,'hedgingDelay':'0.1s'}"))
        .containsExactly("WARNING BACKOFF_CANNOT_FIT $.methodConfig[0].hedgingPolicy.hedgingDelay");
  }

  @Test
  void aServiceThatListsNoCallsStillHasItsNamedCallsChecked() {
    ChainCheck check =
        orders("'outbound':{'s.A/Get':{'cap':'100ms'},'s.B':{'minimum':'280ms'}}")
            .serviceConfig("*", "channel.json", config(retries(2, "0.09s", "")));

    assertThat(summary(check))
        .containsExactly(
            "ERROR BACKOFF_CANNOT_FIT $.methodConfig[0].retryPolicy.initialBackoff",
            "ERROR DEADLINE_BELOW_MINIMUM $.outbound.s.B.minimum",
            "WARNING SETTING $.inbound");
  }

  @Test
  void aCallGetsTheConfigThatIsGivenForItMostNarrowly() {
    ChainCheck check =
        orders(CAPPED_QUERY)
            .policy("store.json", policy(""))
            .serviceConfig("*", "all.json", config(retries(2, "0.001s", "")))
            .serviceConfig("orders:store", "one.json", config(retries(4, "0.001s", "")))
            .serviceConfig("orders", "own.json", config(retries(3, "0.001s", "")));

    assertThat(check.run(ofMillis(300)).mostCalls()).containsEntry("s.Store/Query", 4L);
  }

  @Test
  void aMisspeltNameAndAModeThatOnlyObservesAreWarnings() {
    String policy = "'mode':'observe'," + CAPPED_QUERY.replace("'*'", "'s.Store/Qurey':{},'*'");

    assertThat(summary(orders(policy)))
        .containsExactly("WARNING SETTING $.mode", "WARNING SETTING $.outbound.s.Store/Qurey");
  }

  @Test
  void aNameThatIsOnlyObservedIsAWarningToo() {
    String observed = CAPPED_QUERY.replace("'cap'", "'mode':'observe','cap'");

    assertThat(summary(orders("'modes':{'s.Orders':'observe'}," + observed)))
        .containsExactly("WARNING SETTING $.modes.s.Orders", "WARNING SETTING $.outbound.*.mode");
  }

  @Test
  void aProxysCallGoesToTheOtherServiceThatServesTheMethod() {
    ChainCheck check =
        orders(
            "'inbound':{'s.Store/Query':{'calls':['s.Store/Query']}},'outbound':{'*':{'cap':'50ms'}}");
    assertThat(summary(check)).isEmpty();

    check.policy("db.json", policy("'inbound':{'s.Store/Query':{'minimum':'60ms'}}"));
    assertThat(summary(check)).contains("ERROR CAP_BELOW_MINIMUM $.outbound.*.cap");
  }

  @Test
  void aRouteHasNoMoreThanItsDefaultTimeout() {
    String route =
        "'entries':{'GET /':{'defaultTimeout':'%s','calls':['s.A/X','s.A/Y']}},'outbound':{'*':{'cap':'100ms'}}";

    assertThat(summary(orders(route.formatted("1s")))).isEmpty();
    assertThat(summary(orders(route.formatted("200ms"))))
        .containsExactly("ERROR SEQUENCE_CANNOT_FIT $.outbound.*.cap");
  }

  @Test
  void aFileMayLeaveItsConcurrencyToTheCode() {
    assertThat(summary(orders(CAPPED_QUERY + ",'admission':{'*':{'queueBound':1}}"))).isEmpty();
  }

  @Test
  void inputThatCannotBeCheckedIsRefusedWithTheCause() {
    String cycle = "'inbound':{'s.A/X':{'calls':['s.A/Y']},'s.A/Y':{'calls':['s.A/X']}}";
    assertThatIllegalArgumentException()
        .isThrownBy(() -> lines(orders(cycle)))
        .withMessageContaining("form a cycle");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> orders(ONE_QUERY).run("s.Orders/Got", ofMillis(300)))
        .withMessageContaining("one of [s.Orders/Get]");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                lines(orders(ONE_QUERY).serviceConfig("order", "a.json", config("'timeout':'1s'"))))
        .withMessageContaining("the services are [orders]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> orders("").policy("b/orders.json", policy("")))
        .withMessageContaining("both for the service \"orders\"");
  }

  @Test
  void callsThatDoubleAtEveryLevelAreRefusedAtTheStatedLimit() {
    StringBuilder methods = new StringBuilder("'inbound':{'s.A/M60':{}");
    for (int i = 0; i < 60; i++) {
      methods.append(",'s.A/M%d':{'calls':['s.A/M%d','s.A/M%d']}".formatted(i, i + 1, i + 1));
    }

    assertThatIllegalArgumentException()
        .isThrownBy(() -> lines(orders(methods + "}")))
        .withMessageContaining("limit of 10000 steps");
  }

  private static List<String> withConfig(String settings) {
    return summary(orders(CAPPED_QUERY).serviceConfig("*", "channel.json", config(settings)));
  }

  private static ChainCheck orders(String settings) {
    return new ChainCheck().policy("orders.json", policy(settings));
  }

  private static List<String> lines(ChainCheck check) {
    return check.run(ofMillis(300)).findings().stream().map(Finding::toString).toList();
  }

  private static List<String> summary(ChainCheck check) {
    return check.run(ofMillis(300)).findings().stream()
        .map(finding -> finding.severity() + " " + finding.kind() + " " + finding.path())
        .toList();
  }
}
