package example.shop;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/**
 * The faults here outlast the test, so any answer shows that the deadline ended the request. A
 * stalled machine may use up 300 ms anywhere, so a request is repeated until it meets the fault.
 */
@ExtendWith(OutputCaptureExtension.class)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ShopTest {
  private static final String ORDER = "/orders/7";
  private static final String ENDPOINT = "/actuator/deadlinebudget";
  private static final String EDGE_VERDICT = "edge entry GET /orders/{id} ended with verdict: ";

  private static Shop shop;

  @BeforeAll
  static void open() throws Exception {
    shop = new Shop();
  }

  @AfterAll
  static void close() throws Exception {
    shop.close();
  }

  @BeforeEach
  void warmUp() throws Exception {
    eventually("an order in time", () -> shop.get(ORDER).statusCode() == 200);
  }

  @AfterEach
  void mendTheCarrier() {
    shop.carrier.bodyTakes = Duration.ZERO;
  }

  @Test
  void aHealthyShopAnswersAsItWouldWithoutADeadline() throws Exception {
    String order = "{\"item\":\"teapot\",\"shipment\":\"shipped\"}";

    eventually("the order", () -> shop.get(ORDER).body().equals(order));
    eventually("no such order", () -> shop.get("/orders/8").statusCode() == 404);
  }

  @Test
  void theBoundedPoolKeepsItsHealthCheck() {
    assertThat(shop.databaseHealth().getStatus()).isEqualTo(Status.UP);
    assertThat(shop.databaseHealth().getDetails()).containsEntry("database", "PostgreSQL");
  }

  @Test
  void aHungQueryEndsAs504AndTheEdgeLogsIt(CapturedOutput log) throws Exception {
    try (Connection migration = shop.database();
        Statement statement = migration.createStatement()) {
      migration.setAutoCommit(false);
      statement.execute("LOCK TABLE purchase");

      timeOutUntilTheEdgeLogs("service=store method=jdbc/query", log);

      eventually("the query's cancel", () -> queriesWaitingForALock(statement) == 0);
    }
  }

  @Test
  void aDrippingBodyEndsAs504AndTheEdgeLogsIt(CapturedOutput log) throws Exception {
    shop.carrier.bodyTakes = Duration.ofHours(1);

    timeOutUntilTheEdgeLogs("service=orders method=http/127.0.0.1", log);

    eventually("the carrier's connection to close", () -> shop.carrier.bodiesUnderWay.get() == 0);
  }

  /** Last, since the log would keep quiet about the carrier for ten seconds after this test. */
  @Test
  @Order(Integer.MAX_VALUE)
  void aCapThatIsRaisedThroughActuatorLetsASlowCarrierFinish() throws Exception {
    shop.carrier.bodyTakes = Duration.ofMillis(500);
    assertThat(shop.get(ORDER).statusCode()).isEqualTo(504);

    setCap("60s");
    try {
      assertThat(shop.get(ENDPOINT).body()).containsPattern("\"cap\": ?\"(60s|1m)\"");
      assertThat(shop.get(ORDER).statusCode()).isEqualTo(200);
    } finally {
      setCap("300ms");
    }
    assertThat(shop.get(ORDER).statusCode()).isEqualTo(504);
  }

  private static void setCap(String cap) throws Exception {
    String change = "{\"section\": \"routes\", \"name\": \"*\", \"cap\": \"" + cap + "\"}";
    assertThat(shop.post(ENDPOINT, change).statusCode()).isEqualTo(200);
  }

  private static void timeOutUntilTheEdgeLogs(String cause, CapturedOutput log) throws Exception {
    eventually(
        "a verdict with " + cause,
        () -> {
          long start = System.nanoTime();
          HttpResponse<String> response = shop.get(ORDER);
          long millis = Duration.ofNanos(System.nanoTime() - start).toMillis();
          System.out.printf("shop: %d after %d ms%n", response.statusCode(), millis);
          assertThat(response.statusCode()).isEqualTo(504);
          assertThat(response.body()).doesNotContain("store", "jdbc", "127.0.0.1");
          return log.getOut().contains(EDGE_VERDICT + cause);
        });
  }

  private static int queriesWaitingForALock(Statement statement) throws SQLException {
    try (ResultSet count =
        statement.executeQuery("SELECT count(*) FROM pg_locks WHERE NOT granted")) {
      count.next();
      return count.getInt(1);
    }
  }

  private static void eventually(String what, Callable<Boolean> happened) throws Exception {
    long giveUp = System.nanoTime() + Duration.ofMinutes(1).toNanos();
    while (!happened.call()) {
      assertThat(giveUp - System.nanoTime()).as("the time left for %s", what).isPositive();
      Thread.sleep(10);
    }
  }
}
