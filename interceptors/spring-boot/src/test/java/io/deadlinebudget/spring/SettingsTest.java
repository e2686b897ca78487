package io.deadlinebudget.spring;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import io.deadlinebudget.spring.routes.RoutesAutoConfiguration;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** What the properties become, and what is said of those that do nothing. */
class SettingsTest {
  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(DeadlineBudgetAutoConfiguration.class));

  @Test
  void thePropertiesSayAllThatAPolicyFileCan() {
    BudgetPolicy expected =
        BudgetPolicy.parse(
            """
        {
          "inbound": {
            "*": {"cap": "2s", "priority": "low", "interrupt": true},
            "a.B/Export": {"cap": "none", "priority": "background", "mode": "observe"}
          },
          "outbound": {"a.Store": {"minimum": "5ms"}},
          "entries": {"*": {"defaultTimeout": "9s"}, "nightly job": {"cap": "1m"}},
          "scopes": {"jdbc/query": {"cap": "150ms"}},
          "admission": {
            "a.B": {"concurrency": 8, "streams": true, "holdAfterCancel": "3s"},
            "a.B/Poll": {"concurrency": "none"}
          }
        }
        """);

    with(
            "inbound.cap=2s",
            "inbound.priority=low",
            "inbound.interrupt=true",
            "inbound.methods[a.B/Export].cap=none",
            "inbound.methods[a.B/Export].priority=background",
            "inbound.methods[a.B/Export].mode=observe",
            "outbound.services[a.Store].minimum=5",
            "entries[*].default-timeout=9s",
            "entries[nightly job].cap=1m",
            "scopes[jdbc/query].cap=150ms",
            "admission.services[a.B].concurrency=8",
            "admission.services[a.B].streams=true",
            "admission.services[a.B].hold-after-cancel=3s",
            "admission.methods[a.B/Poll].concurrency=none")
        .run(
            context -> {
              BudgetPolicy policy = policy(context);
              for (Section section : Section.values()) {
                assertThat(policy.hops(section)).isEqualTo(expected.hops(section));
              }
              assertThat(policy.resolve(Section.INBOUND, "a.B/Export").cap()).isEmpty();
              assertThat(policy.mode(Section.INBOUND, "a.B/Export")).hasValue(Mode.OBSERVE);
              assertThat(policy.admission()).isEqualTo(expected.admission());
              assertThat(warnings(context)).isEmpty();
            });
  }

  @Test
  void anEmptyPlaceholderIsNotSet() {
    with(
            "outbound.services[a.Store].cap=${STORE_CAP:}",
            "mode=${MODE:}",
            "edge=${EDGE:}",
            "name=${NAME:}",
            "admission.concurrency=${LIMIT:}",
            "policy.file=${FILE:}",
            "enabled=${ON:}")
        .run(
            context -> {
              assertThat(policy(context).resolve(Section.OUTBOUND, "a.Store/Get").cap()).isEmpty();
              assertThat(policy(context).mode()).hasValue(Mode.ENFORCE);
              assertThat(policy(context).admission()).isEmpty();
            });
  }

  @Test
  void anEmptyOverrideRemovesItsOwnCapAndNoneRemovesTheWiderOneToo() {
    with("outbound.cap=9s", "outbound.services[a.A].cap=1s", "outbound.services[a.B].cap=1s")
        .withInitializer(
            context ->
                context
                    .getEnvironment()
                    .getPropertySources()
                    .addFirst(
                        new MapPropertySource(
                            "profile",
                            Map.of(
                                "deadline-budget.outbound", "",
                                "deadline-budget.outbound.services[a.A].cap", "",
                                "deadline-budget.outbound.services[a.B].cap", "none"))))
        .run(
            context -> {
              assertThat(policy(context).resolve(Section.OUTBOUND, "a.A/Get").cap())
                  .hasValue(ofSeconds(9));
              assertThat(policy(context).resolve(Section.OUTBOUND, "a.B/Get").cap()).isEmpty();
            });
  }

  @Test
  void anEnvironmentVariableIsAppliedOrReported() {
    Map<String, Object> variables =
        Map.of(
            "DEADLINEBUDGET_INBOUND_CAP", "3s",
            "DEADLINE_BUDGET_INBOUND_DEFAULT_TIMEOUT", "2s",
            "DEADLINEBUDGET_OUTBOUND_SERVICES_SHOP_STORE_CAP", "2s",
            "DEADLINE_BUDGET_MDOE", "observe");

    with("inbound.cap=9s", "outbound.services[shop.Store].minimum=1ms")
        .withInitializer(
            context ->
                context
                    .getEnvironment()
                    .getPropertySources()
                    .addFirst(
                        new SystemEnvironmentPropertySource("test-systemEnvironment", variables)))
        .run(
            context -> {
              assertThat(policy(context).resolve(Section.INBOUND, "a.B/C"))
                  .isEqualTo(
                      HopPolicy.defaults().withCap(ofSeconds(3)).withDefaultTimeout(ofSeconds(2)));
              assertThat(warnings(context))
                  .satisfiesExactlyInAnyOrder(
                      warning ->
                          assertThat(warning)
                              .contains("DEADLINEBUDGET_OUTBOUND_SERVICES_SHOP_STORE_CAP"),
                      warning -> assertThat(warning).contains("DEADLINE_BUDGET_MDOE"));
            });
  }

  @Test
  void aPropertyWhosePartIsMissingIsReported() {
    with(
            "metrics.compact=true",
            "policy.follow=true",
            "routes.cap=1s",
            "channel.default.external=true")
        .withPropertyValues("spring.grpc.client.enabled=false")
        .run(
            context ->
                assertThat(warnings(context))
                    .map(
                        warning ->
                            warning.substring("deadline-budget.".length(), warning.indexOf(' ')))
                    .containsExactlyInAnyOrder(
                        "metrics.compact",
                        "policy.follow",
                        "routes.cap",
                        "channel.default.external"));
  }

  @Test
  void anEntrysValueThatARouteReplacesIsReported() {
    with("entries[*].cap=1s", "routes.cap=2s", "http.server.enabled=true")
        .withConfiguration(AutoConfigurations.of(RoutesAutoConfiguration.class))
        .run(
            context ->
                assertThat(warnings(context))
                    .anyMatch(warning -> warning.startsWith("deadline-budget.entries")));
  }

  @Test
  void anApplicationsOwnBudgetsObserveWhenAskedAndWhatTheyIgnoreIsReported() {
    with("mode=observe", "inbound.cap=1s")
        .withBean(DeadlineBudgets.class, () -> DeadlineBudgets.builder("own").build())
        .run(
            context -> {
              assertThat(policy(context).mode()).hasValue(Mode.OBSERVE);
              assertThat(warnings(context))
                  .singleElement()
                  .asString()
                  .startsWith("deadline-budget.inbound.cap does nothing");
            });
  }

  @Test
  void aPolicyFileLiesOverThePropertiesAndIsFollowed(@TempDir Path folder) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("policy.json"), "\uFEFF{\"scopes\": {\"a\": {\"cap\": \"2s\"}}}");
    CountDownLatch refused = new CountDownLatch(1);
    BudgetListener listener =
        new BudgetListener() {
          @Override
          public void onConfigRefused(Throwable cause) {
            refused.countDown();
          }
        };

    with("scopes.a.cap=1s", "scopes.b.cap=1s", "policy.file=" + file, "policy.follow=true")
        .withBean(BudgetListener.class, () -> listener)
        .run(
            context -> {
              Files.writeString(file, "{");

              assertThat(refused.await(30, SECONDS)).isTrue();
              assertThat(policy(context).resolve(Section.SCOPES, "a").cap()).hasValue(ofSeconds(2));
              assertThat(policy(context).resolve(Section.SCOPES, "b").cap()).hasValue(ofSeconds(1));
            });
  }

  @Test
  void compactMetricsHaveFewerMeters() {
    assertThat(metersWith("metrics.compact=true"))
        .isPositive()
        .isLessThan(metersWith("metrics.compact=false"));
  }

  private int metersWith(String property) {
    AtomicInteger meters = new AtomicInteger();
    with(property)
        .withBean(SimpleMeterRegistry.class)
        .run(
            context -> {
              context.getBean(DeadlineBudgets.class).open("job", ofSeconds(60)).close();
              meters.set(context.getBean(MeterRegistry.class).getMeters().size());
            });
    return meters.get();
  }

  private ApplicationContextRunner with(String... properties) {
    return runner.withPropertyValues(
        Stream.of(properties)
            .map(property -> "deadline-budget." + property)
            .toArray(String[]::new));
  }

  private static BudgetPolicy policy(ApplicationContext context) {
    return context.getBean(DeadlineBudgets.class).policy();
  }

  static List<String> warnings(ApplicationContext context) {
    return context.getBean(PropertyWarnings.class).all();
  }
}
