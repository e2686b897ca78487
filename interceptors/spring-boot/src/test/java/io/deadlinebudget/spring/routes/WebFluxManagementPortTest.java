package io.deadlinebudget.spring.routes;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;

/** This needs an application of its own, whose end stops every Reactor Netty server in the JVM. */
class WebFluxManagementPortTest {
  @Test
  void actuatorHasNoBudgetOnAPortOfItsOwn() {
    try (var application =
        RoutesContract.start(
            WebApplicationType.REACTIVE,
            WebFluxRoutesTest.WebFlux.class,
            "management.server.port=0",
            "management.server.address=127.0.0.1")) {
      int port =
          application.getEnvironment().getRequiredProperty("local.management.port", Integer.class);
      assertThat(
              RoutesContract.send(port, "GET", "/actuator/info", "", "grpc-timeout", "0m")
                  .join()
                  .statusCode())
          .isEqualTo(200);
    }
  }
}
