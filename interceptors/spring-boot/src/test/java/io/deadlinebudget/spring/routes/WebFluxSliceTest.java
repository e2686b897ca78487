package io.deadlinebudget.spring.routes;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webflux.test.autoconfigure.WebFluxTest;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.web.reactive.server.WebTestClient;

@WebFluxTest(properties = "spring.config.name=routes")
@ContextConfiguration(classes = Edge.class)
@DirtiesContext // It turns on Reactor's propagation for the whole JVM.
class WebFluxSliceTest {
  @Test
  void aSliceHasTheRoutesOfTheApplicationsYaml(@Autowired WebTestClient client) {
    client.get().uri("/orders/7").exchange().expectBody(String.class).isEqualTo("Budget[PT2S]");
    client.get().uri("/timeout/for-the-error-page").exchange().expectStatus().isEqualTo(504);
  }
}
