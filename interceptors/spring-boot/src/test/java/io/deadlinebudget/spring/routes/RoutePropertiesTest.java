package io.deadlinebudget.spring.routes;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;

class RoutePropertiesTest {
  private static final String ON = "deadline-budget.http.server.enabled=true";
  private static final AutoConfigurations OURS =
      AutoConfigurations.of(DeadlineBudgetAutoConfiguration.class, RoutesAutoConfiguration.class);

  private final WebApplicationContextRunner runner =
      new WebApplicationContextRunner().withConfiguration(OURS);

  @Test
  void routesAreOffUntilAskedForAndACapThatDoesNothingIsReported() {
    runner
        .withPropertyValues("deadline-budget.routes.cap=300ms")
        .run(
            context -> {
              assertThat(context).doesNotHaveBean("deadlineBudgetFilter");
              assertThat(context.getBean(DeadlineBudgets.class).policy().hops(Section.ENTRIES))
                  .isEmpty();
              assertThat(context.getBean(PropertyWarnings.class).all())
                  .singleElement()
                  .asString()
                  .contains("deadline-budget.routes", ON);
            });
  }

  @Test
  void theLibrarysOwnSwitchTurnsRoutesOff() {
    runner
        .withPropertyValues(ON, "deadline-budget.enabled=false")
        .run(context -> assertThat(context).doesNotHaveBean("deadlineBudgetFilter"));
  }

  @Test
  void theSwitchForAdmissionTurnsTheLimitsOfRoutesOff() {
    runner
        .withPropertyValues(
            ON,
            "deadline-budget.routes.patterns[GET /card].concurrency=1",
            "deadline-budget.admission.enabled=false")
        .run(
            context ->
                assertThat(context.getBean(DeadlineBudgets.class).policy().admission()).isEmpty());
  }

  @Test
  void whatTheWebStackCannotDoIsReported() {
    new ApplicationContextRunner()
        .withConfiguration(OURS)
        .withPropertyValues(ON)
        .run(
            context ->
                assertThat(context.getBean(PropertyWarnings.class).all())
                    .singleElement()
                    .asString()
                    .contains("neither Spring MVC nor WebFlux"));
    new ReactiveWebApplicationContextRunner()
        .withConfiguration(OURS)
        .withPropertyValues(ON, "deadline-budget.routes.interrupt=true")
        .run(
            context ->
                assertThat(context.getBean(PropertyWarnings.class).all())
                    .singleElement()
                    .asString()
                    .contains("routes.interrupt does nothing"));
  }

  @ParameterizedTest
  @CsvSource({
    "patterns[/card].cap=1s, with the brackets and the method",
    "patterns[GET /card].concurrency=many, 'a number, adaptive or none'",
    "cap=-1s, deadline-budget.routes.cap"
  })
  void aBadValueStopsStartUpAndSaysWhy(String property, String reason) {
    runner
        .withPropertyValues(ON, "deadline-budget.routes." + property)
        .run(context -> assertThat(context).getFailure().hasStackTraceContaining(reason));
  }
}
