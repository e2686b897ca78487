package example.shop;

import static java.net.http.HttpRequest.BodyPublishers.ofString;

import example.shop.edge.EdgeApplication;
import example.shop.orders.OrdersApplication;
import example.shop.store.StoreApplication;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** The three applications on free ports, with a real PostgreSQL and a stand-in for the carrier. */
final class Shop implements AutoCloseable {
  final Carrier carrier = new Carrier();

  private final EmbeddedPostgres postgres = EmbeddedPostgres.start();
  private final HttpClient browser = HttpClient.newHttpClient();
  private final ConfigurableApplicationContext store;
  private final ConfigurableApplicationContext orders;
  private final ConfigurableApplicationContext edge;

  Shop() throws IOException {
    store =
        StoreApplication.start(
            "--spring.grpc.server.port=0",
            "--spring.datasource.url=" + postgres.getJdbcUrl("postgres", "postgres"));
    orders =
        OrdersApplication.start(
            "--spring.grpc.server.port=0",
            "--spring.grpc.client.channel.store.target=" + target(store),
            "--carrier.url=" + carrier.url());
    edge =
        EdgeApplication.start(
            "--server.port=0",
            "--spring.grpc.client.channel.orders.target=" + target(orders),
            "--management.endpoint.deadlinebudget.access=unrestricted");
  }

  private static String target(ConfigurableApplicationContext service) {
    return "static://127.0.0.1:" + service.getBean(GrpcServerLifecycle.class).getPort();
  }

  Connection database() throws SQLException {
    return postgres.getPostgresDatabase().getConnection();
  }

  Health databaseHealth() {
    return store.getBean("dbHealthContributor", HealthIndicator.class).health();
  }

  HttpResponse<String> get(String path) throws IOException, InterruptedException {
    return browser.send(request(path).build(), HttpResponse.BodyHandlers.ofString());
  }

  HttpResponse<String> post(String path, String json) throws IOException, InterruptedException {
    return browser.send(
        request(path).header("Content-Type", "application/json").POST(ofString(json)).build(),
        HttpResponse.BodyHandlers.ofString());
  }

  private HttpRequest.Builder request(String path) {
    String port = edge.getEnvironment().getRequiredProperty("local.server.port");
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
  }

  @Override
  public void close() throws IOException {
    Stream.of(edge, orders, store).forEach(ConfigurableApplicationContext::close);
    carrier.close();
    postgres.close();
  }
}
