package io.deadlinebudget.demo.cli;

import static io.deadlinebudget.demo.cli.Demo.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.demo.cli.Demo.Result;
import io.deadlinebudget.demo.cli.Demo.Service;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunningDemoTest {
  private static final Demo demo = new Demo();
  private static final HttpClient http = HttpClient.newHttpClient();
  private static List<Service> stores;
  private static Service orders;
  private static Service gateway;
  private static Service edge;

  @BeforeAll
  static void start() {
    stores = List.of(demo.start("store"), demo.start("store"));
    orders = demo.start("orders", "--store", stores.get(0).grpc() + "," + stores.get(1).grpc());
    gateway = demo.start("gateway", "--orders", orders.grpc(), "--http-timeout", "10s");
    edge = demo.start("gateway", "--orders", orders.grpc(), "--edge", "--http-timeout", "79ms");
  }

  @AfterAll
  static void stop() {
    demo.close();
  }

  @Test
  void everyReplicaGetsCallsAndEveryServiceExposesItsMetrics() throws Exception {
    for (int i = 0; i < 6; i++) {
      Result result = eventually(() -> call(gateway, "10s"), each -> each.exit() == 0);
      assertThat(result.out()).startsWith("OK after").contains("2 x teapot");
    }

    assertThat(served(gateway, "gateway", "shop.Gateway/GetCard")).isGreaterThanOrEqualTo(6);
    assertThat(served(orders, "orders", "shop.Orders/GetOrder")).isGreaterThanOrEqualTo(6);
    for (Service store : stores) {
      assertThat(served(store, "store", "shop.Store/")).isPositive();
      assertThat(scrape(store)).containsPattern("deadline_budget_admission_limit\\{.*} 4.0");
    }
  }

  @Test
  void aGatewayShowsVerdictsUnlessItIsAnEdge() throws Exception {
    Result shown = eventually(() -> call(gateway, "79ms"), each -> each.out().contains("minimum"));
    Result hidden = eventually(() -> call(edge, "79ms"), each -> each.out().contains("in time"));

    assertThat(shown.exit()).isEqualTo(1);
    assertThat(shown.out()).startsWith("DEADLINE_EXCEEDED").contains("verdict: service=orders");
    assertThat(hidden.out()).contains("could not be served in time").doesNotContain("orders");
  }

  @Test
  void theHttpRouteServesACardAsJson() throws Exception {
    HttpResponse<String> response =
        eventually(() -> get(gateway, "/orders/3/card"), each -> each.statusCode() == 200);

    assertThat(response.headers().firstValue("Content-Type")).contains("application/json");
    assertThat(response.body()).contains("\"item\": \"kettle\"", "\"quantity\": 4");
  }

  @Test
  void anHttpRequestThatRunsOutGets504AndNoInternalName() throws Exception {
    HttpResponse<String> response = get(edge, "/orders/3/card");

    assertThat(response.statusCode()).isEqualTo(504);
    assertThat(response.body()).isEqualTo("the request could not be served in time\n");
    assertThat(response.headers().map().keySet())
        .containsOnly("content-length", "content-type", "date", "x-content-type-options");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "/orders/1001/card | 404 | no such order",
        "/orders/01/card | 404 | no such order",
        "/orders/1%27%20OR%20%271%27=%271/card | 404 | no such order",
        "/orders/%3Cb%3E%C3%A9/card | 404 | no such order",
        "/orders/1%0D%0AX:y/card | 400 | an id has 1 to 64 printable characters",
        "/orders//card | 400 | an id has 1 to 64 printable characters",
        "/metrics | 404 | the only route is GET /orders/{id}/card"
      })
  void anIdFromTheUrlStaysTextAndIsNeverEchoed(String path, int status, String body)
      throws Exception {
    HttpResponse<String> response =
        eventually(() -> get(gateway, path), each -> each.statusCode() != 504);

    assertThat(response.statusCode()).isEqualTo(status);
    assertThat(response.body()).isEqualTo(body + "\n");
  }

  @ParameterizedTest
  @CsvSource({"--stock", "--observe-only"})
  void aServiceThatEnforcesNothingTakesItsRetriesFromTheGivenFile(String flag, @TempDir Path dir)
      throws Exception {
    Path file =
        Files.writeString(
            dir.resolve("four.json"),
            """
            {"methodConfig": [{"name": [{"service": "shop.Store", "method": "Query"}],
              "retryPolicy": {"maxAttempts": 4, "initialBackoff": "0.001s", "maxBackoff": "0.001s",
                "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}
            """);
    Service dead = demo.start("store", flag, "--fault", "dead");
    Service middle = demo.start("orders", flag, "--store", dead.grpc(), "--service-config=" + file);
    Service front = demo.start("gateway", flag, "--orders", middle.grpc());

    assertThat(call(front, "10s").out()).startsWith("UNAVAILABLE").contains("the store is dead");
    String calls = "grpc_server_processing_duration_seconds_count";
    assertThat(sum(scrape(dead), calls, "method=\"Query\"")).isEqualTo(3 * 4);
  }

  private static Result call(Service gateway, String deadline) {
    return Demo.run("call", "--gateway", gateway.grpc(), "--deadline", deadline);
  }

  private static double served(Service service, String name, String method) throws Exception {
    return sum(
        scrape(service),
        "deadline_budget_hop_duration_seconds_count",
        "budget_hop=\"inbound\"",
        "budget_service=\"" + name + '"',
        "grpc_method=\"" + method,
        "grpc_status=\"OK\"");
  }

  private static double sum(String scrape, String series, String... labels) {
    return scrape
        .lines()
        .filter(line -> line.startsWith(series + "{"))
        .filter(line -> List.of(labels).stream().allMatch(line::contains))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  private static String scrape(Service service) throws Exception {
    return get(service.address("metrics")).body();
  }

  private static HttpResponse<String> get(Service gateway, String path) throws Exception {
    return get(gateway.address("http") + path);
  }

  private static HttpResponse<String> get(String url) throws Exception {
    return http.send(
        HttpRequest.newBuilder(URI.create(url)).build(), HttpResponse.BodyHandlers.ofString());
  }
}
