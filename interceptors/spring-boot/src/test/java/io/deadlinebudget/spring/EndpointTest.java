package io.deadlinebudget.spring;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.check.advice.Advisor;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.spring.actuator.BudgetEndpointAutoConfiguration;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import javax.management.MBeanServer;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.jmx.JmxEndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.WebEndpointAutoConfiguration;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.web.WebEndpointsSupplier;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;

/** The Actuator endpoint, over HTTP. */
class EndpointTest {
  private static final HttpClient http = HttpClient.newHttpClient();

  private final DeadlineBudgets budgets = Shop.application().getBean(DeadlineBudgets.class);

  @AfterEach
  void undoAll() {
    budgets.update(BudgetPolicy.empty());
    send("DELETE", "", "");
  }

  @Test
  void itShowsThePolicyTheWarningsAndTheAdvice() {
    budgets.open("report").close();
    budgets.update(BudgetPolicy.parse("{\"inbound\": {\"shop.Store/Quikc\": {\"cap\": \"1s\"}}}"));

    JsonObject shown = JsonParser.parseString(send("GET", "", "").body()).getAsJsonObject();

    assertThat(BudgetPolicy.parse(shown.get("policy").toString())).isEqualTo(budgets.policy());
    assertThat(shown.get("warnings").toString()).contains("Quikc");
    JsonObject advice = shown.getAsJsonObject("advice");
    assertThat(advice.get("report").toString()).contains("entries report");
    assertThat(BudgetPolicy.parse(advice.get("policy").toString()).service()).hasValue("store");
  }

  @ParameterizedTest
  @CsvSource({
    "inbound, INBOUND, shop.Store/Quick",
    "outbound, OUTBOUND, *",
    "routes, ENTRIES, GET /a/{id}",
    "scopes, SCOPES, jdbc/query"
  })
  void itChangesACapAndThenAModeAndKeepsBoth(String word, Section section, String name) {
    assertThat(post(Map.of("section", word, "name", name, "cap", "7s")).statusCode())
        .isEqualTo(200);
    assertThat(post(Map.of("section", word, "name", name, "mode", "observe")).body())
        .containsPattern("earlierChanges.*7s");

    assertThat(budgets.policy().resolve(section, name).cap()).hasValue(ofSeconds(7));
    assertThat(budgets.policy().mode(section, name)).hasValue(Mode.OBSERVE);
  }

  @Test
  void aChangeOutlastsTheFileSaysWhatItHidesAndCanBeUndone() {
    post(Map.of("mode", "observe"));
    post(Map.of("section", "scopes", "name", "a", "cap", "none"));

    budgets.update(BudgetPolicy.parse("{\"scopes\": {\"a\": {\"cap\": \"1s\"}}}"));

    assertThat(budgets.policy().resolve(Section.SCOPES, "a").cap()).isEmpty();
    assertThat(send("GET", "", "").body()).contains("$.scopes.a.cap: an override hides");

    send("DELETE", "?section=scopes&name=a", "");

    assertThat(budgets.policy().resolve(Section.SCOPES, "a").cap()).hasValue(ofSeconds(1));
    assertThat(budgets.policy().mode()).hasValue(Mode.OBSERVE);
  }

  @Test
  void changesAtTheSameTimeAllTakeEffect() {
    List<String> names = IntStream.range(0, 8).mapToObj(i -> "part" + i).toList();

    names.stream()
        .map(
            name ->
                http.sendAsync(
                    request(
                        "POST",
                        "",
                        new Gson().toJson(Map.of("section", "scopes", "name", name, "cap", "1s"))),
                    BodyHandlers.discarding()))
        .toList()
        .forEach(CompletableFuture::join);

    assertThat(budgets.policy().hops(Section.SCOPES).keySet()).containsAll(names);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {}                                                                | a cap, a mode or both
      {"mode": "watch"}                                                 | watch
      {"route": "GET /a", "mode": "observe"}                            | [route] are unknown
      {"cap": "1s"}                                                     | needs a section
      {"name": "a.B", "mode": "observe"}                                | section and name
      {"section": "inbund", "name": "*", "cap": "1s"}                   | inbund
      {"section": "inbound", "name": "a b", "cap": "1s"}                | pkg.Service
      {"section": "scopes", "name": "a", "cap": 300}                    | unit
      {"section": "scopes", "name": "a", "cap": "-1s"}                  | -1s
      {"section": "scopes", "name": "a", "cap": "1s", "mode": "watch"}  | watch
      {"section": "inbound", "name": "shop.Store/Refused", "cap": "1s"} | minimum
      """)
  void badInputGetsA400ThatNamesTheCauseAndChangesNothing(String body, String cause) {
    BudgetPolicy before = budgets.policy();

    HttpResponse<String> response = send("POST", "", body);

    assertThat(response.statusCode()).isEqualTo(400);
    assertThat(response.body()).contains(cause);
    assertThat(budgets.policy()).isEqualTo(before);
  }

  @Test
  void itIsAbsentUntilExposedAndReadOnlyUntilWriteAccessIsGranted() {
    WebApplicationContextRunner runner =
        new WebApplicationContextRunner()
            .withConfiguration(
                AutoConfigurations.of(
                    DeadlineBudgetAutoConfiguration.class,
                    BudgetEndpointAutoConfiguration.class,
                    EndpointAutoConfiguration.class,
                    WebEndpointAutoConfiguration.class));

    runner.run(context -> assertThat(context).doesNotHaveBean(Advisor.class));
    runner
        .withPropertyValues(
            "management.endpoints.web.exposure.include=*", "deadline-budget.advice.enabled=false")
        .run(
            context -> {
              assertThat(context.getBeanProvider(BudgetListener.class).orderedStream()).isEmpty();
              assertThat(context.getBean(WebEndpointsSupplier.class).getEndpoints())
                  .flatMap(endpoint -> endpoint.getOperations())
                  .map(operation -> operation.getType())
                  .containsExactly(OperationType.READ);
            });
  }

  @Test
  void overJmxItShowsThePolicyAndChangesAndRestoresACap() {
    MBeanServer jmx = MBeanServerFactory.newMBeanServer();
    new ApplicationContextRunner()
        .withConfiguration(
            AutoConfigurations.of(
                DeadlineBudgetAutoConfiguration.class,
                BudgetEndpointAutoConfiguration.class,
                EndpointAutoConfiguration.class,
                JmxEndpointAutoConfiguration.class))
        .withBean(MBeanServer.class, () -> jmx)
        .withPropertyValues(
            "spring.jmx.enabled=true",
            "management.endpoints.jmx.exposure.include=deadlinebudget",
            "management.endpoint.deadlinebudget.access=UNRESTRICTED")
        .run(
            context -> {
              assertThat(context).hasNotFailed();
              Set<ObjectName> exported =
                  jmx.queryNames(new ObjectName("org.springframework.boot:*"), null);
              assertThat(exported)
                  .singleElement()
                  .asString()
                  .containsIgnoringCase("deadlinebudget");
              ObjectName endpoint = exported.iterator().next();
              jmx.invoke(endpoint, "change", new Object[] {"scopes", "a", "7s", null}, null);
              assertThat(
                      context
                          .getBean(DeadlineBudgets.class)
                          .policy()
                          .resolve(Section.SCOPES, "a")
                          .cap())
                  .hasValue(ofSeconds(7));
              assertThat(jmx.invoke(endpoint, "read", new Object[0], null))
                  .asString()
                  .contains("cap=7s");
              jmx.invoke(endpoint, "undo", new Object[2], null);
              assertThat(jmx.invoke(endpoint, "read", new Object[0], null))
                  .asString()
                  .doesNotContain("7s");
            });
  }

  private static HttpResponse<String> post(Map<String, String> body) {
    return send("POST", "", new Gson().toJson(body));
  }

  private static HttpResponse<String> send(String method, String query, String body) {
    return http.sendAsync(request(method, query, body), BodyHandlers.ofString()).join();
  }

  private static HttpRequest request(String method, String query, String body) {
    String port = Shop.application().getEnvironment().getProperty("local.server.port");
    return HttpRequest.newBuilder(
            URI.create("http://127.0.0.1:" + port + "/actuator/deadlinebudget" + query))
        .header("Content-Type", "application/json")
        .method(method, BodyPublishers.ofString(body))
        .timeout(ofSeconds(60))
        .build();
  }
}
