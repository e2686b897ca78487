package io.deadlinebudget.spring.clients;

import static io.deadlinebudget.fixture.Caller.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.HttpPeer;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.http.client.autoconfigure.HttpClientAutoConfiguration;
import org.springframework.boot.http.client.autoconfigure.imperative.ImperativeHttpClientAutoConfiguration;
import org.springframework.boot.http.client.autoconfigure.reactive.ReactiveHttpClientAutoConfiguration;
import org.springframework.boot.http.client.autoconfigure.service.HttpServiceClientPropertiesAutoConfiguration;
import org.springframework.boot.restclient.autoconfigure.RestClientAutoConfiguration;
import org.springframework.boot.restclient.autoconfigure.service.HttpServiceClientAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.webclient.autoconfigure.WebClientAutoConfiguration;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.registry.ImportHttpServices;

@Timeout(60)
@SuppressWarnings("removal") // RestTemplate is deprecated, and still in use.
class HttpClientsAutoConfigurationTest {
  private static final String PREFIX = "deadline-budget.http.client.";

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withPropertyValues("spring.application.name=orders")
          .withConfiguration(
              AutoConfigurations.of(
                  DeadlineBudgetAutoConfiguration.class,
                  HttpClientsAutoConfiguration.class,
                  HttpClientAutoConfiguration.class,
                  ImperativeHttpClientAutoConfiguration.class,
                  RestClientAutoConfiguration.class));

  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  interface Prices {
    @GetExchange("/bytes/1")
    String get();
  }

  @Configuration(proxyBeanMethods = false)
  @ImportHttpServices(group = "prices", types = Prices.class)
  static class Services {}

  private Map<String, String> sentBy(Callable<?> call) throws Exception {
    caller.call(call);
    return peer.next().headers();
  }

  private Map<String, String> sentBy(RestClient client) throws Exception {
    return sentBy(() -> client.get().uri(peer.uri("/bytes/1")).retrieve().body(String.class));
  }

  @Test
  void onePropertyCoversEveryClientFromBootsBuilders() {
    List<String> log = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger(Warnings.class.getName());
    logger.setLevel(Level.WARNING);
    logger.setFilter(warning -> !log.add(warning.getMessage()));
    runner
        .withUserConfiguration(Services.class)
        .withConfiguration(
            AutoConfigurations.of(
                ReactiveHttpClientAutoConfiguration.class,
                WebClientAutoConfiguration.class,
                HttpServiceClientPropertiesAutoConfiguration.class,
                HttpServiceClientAutoConfiguration.class,
                org.springframework.boot.restclient.autoconfigure.RestTemplateAutoConfiguration
                    .class))
        .withPropertyValues(
            PREFIX + "enabled=true",
            PREFIX + "headers=grpc-timeout,envoy",
            PREFIX + "external-hosts=127.0.0.1",
            "spring.http.clients.reactive.connector=jdk",
            "spring.http.serviceclient.prices.base-url=" + peer.uri(""))
        .run(
            context -> {
              URI uri = peer.uri("/bytes/1");
              RestClient.Builder rest = context.getBean(RestClient.Builder.class);
              WebClient web = context.getBean(WebClient.Builder.class).build();
              var template =
                  context
                      .getBean(org.springframework.boot.restclient.RestTemplateBuilder.class)
                      .build();
              RestClient.Builder own =
                  rest.clone()
                      .requestInterceptor((request, body, next) -> next.execute(request, body))
                      .requestFactory(new JdkClientHttpRequestFactory());

              assertThat(
                      List.of(
                          sentBy(rest.build()),
                          sentBy(rest.build().mutate().build()),
                          sentBy(own.build()),
                          sentBy(context.getBean(Prices.class)::get),
                          sentBy(() -> template.getForObject(uri, String.class)),
                          sentBy(web.get().uri(uri).retrieve().toBodilessEntity()::block)))
                  .allSatisfy(
                      headers ->
                          assertThat(headers)
                              .containsKeys("grpc-timeout", "x-envoy-expected-rq-timeout-ms")
                              .doesNotContainKey("deadline-budget-caller"));
              assertThat(caller.heard.awaitEnded(Hop.Kind.SCOPE, 6)).hasSize(6);

              assertThat(log.toString()).doesNotContain("have no budget");
              sentBy(
                  rest.build().mutate().requestFactory(new JdkClientHttpRequestFactory()).build());
              assertThat(log.toString()).contains("have no budget");
            });
  }

  @Test
  void theApplicationsOwnSettingsAreKept() {
    runner
        .withPropertyValues(
            PREFIX + "enabled=on",
            "spring.http.clients.redirects=dont-follow",
            "spring.http.clients.read-timeout=500ms")
        .run(
            context -> {
              RestClient client = context.getBean(RestClient.Builder.class).build();
              var redirect = client.get().uri(peer.uri("/redirect")).retrieve();
              var hang = client.get().uri(peer.uri("/hang")).retrieve();

              assertThat(caller.call(redirect::toBodilessEntity).getStatusCode().value())
                  .isEqualTo(302);
              assertThat(peer.next().headers()).containsKey("grpc-timeout");
              Throwable thrown = failureOf(caller.start(hang::toBodilessEntity));
              assertThat(thrown).hasCauseInstanceOf(SocketTimeoutException.class);
              assertThat(Verdict.from(thrown)).isEmpty();
            });
  }

  @Test
  void itIsOffUntilAskedForAndSaysSoOfASettingThatDoesNothing() {
    runner
        .withPropertyValues(PREFIX + "headers=envoy")
        .run(
            context -> {
              assertThat(sentBy(context.getBean(RestClient.Builder.class).build()).keySet())
                  .noneMatch(name -> name.contains("timeout"));
              assertThat(context.getBean(PropertyWarnings.class).all().toString())
                  .contains("http.client.enabled is false");
            });
  }

  @Test
  void theMainSwitchTurnsItOff() {
    runner
        .withPropertyValues(PREFIX + "enabled=true", "deadline-budget.enabled=false")
        .run(
            context ->
                assertThat(sentBy(context.getBean(RestClient.Builder.class).build()))
                    .doesNotContainKey("grpc-timeout"));
  }

  @Test
  void aBadHostStopsStartUpAndNamesItsProperty() {
    runner
        .withPropertyValues(PREFIX + "enabled=true", PREFIX + "external-hosts=https://a.test")
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasStackTraceContaining(PREFIX + "external-hosts"));
  }
}
