package io.deadlinebudget.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@WebMvcTest(properties = "spring.config.name=shop")
@ContextConfiguration(classes = WebSliceTest.Reports.class)
class WebSliceTest {
  @RestController
  record Reports(DeadlineBudgets budgets) {
    @GetMapping("/report")
    String report() {
      return budgets.policy().resolve(Section.ENTRIES, "report").cap().orElseThrow().toString();
    }
  }

  @Test
  void aControllerInASliceGetsTheBudgetsOfTheApplicationsYaml(@Autowired MockMvcTester mvc) {
    assertThat(mvc.get().uri("/report")).hasStatusOk().hasBodyTextEqualTo("PT1M");
  }
}
