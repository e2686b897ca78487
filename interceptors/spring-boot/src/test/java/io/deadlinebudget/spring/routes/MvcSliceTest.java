package io.deadlinebudget.spring.routes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.asyncDispatch;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest(properties = "spring.config.name=routes")
@ContextConfiguration(classes = Edge.class)
class MvcSliceTest {
  @Test
  void aSliceHasTheRoutesOfTheApplicationsYaml(@Autowired MockMvcTester mvc) {
    assertThat(mvc.get().uri("/orders/7")).hasBodyTextEqualTo("Budget[PT2S]");
    assertThat(mvc.get().uri("/timeout/for-the-error-page")).hasStatus(504);
    assertThat(mvc.get().uri("/timeout/for-a-catch-all")).hasStatus(504);
  }

  @Test
  void anAsyncRequestInASliceGivesItsPermitBack(
      @Autowired MockMvcTester mvc, @Autowired Edge edge) {
    for (int i = 0; i < 2; i++) {
      var started = mvc.get().uri("/one-at-a-time").asyncExchange();
      edge.awaited.remove().complete("done");
      assertThat(mvc.perform(asyncDispatch(started.getMvcResult()))).hasBodyTextEqualTo("done");
    }
  }
}
