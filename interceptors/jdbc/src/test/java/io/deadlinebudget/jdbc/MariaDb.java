package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.Parameter;

/** Gives each test a pool of one connection to the server that {@code .ci/mariadb} has started. */
abstract class MariaDb {
  /** The condition for {@link EnabledIf}. */
  static final String IS_RUNNING = "io.deadlinebudget.jdbc.MariaDb#isRunning";

  static final String PROCESSES = "SELECT COUNT(*) FROM information_schema.processlist WHERE ";
  static final String PORT = System.getenv("MARIADB_PORT");
  static final String PASSWORD = System.getenv("MARIADB_PASSWORD");

  @RegisterExtension final Requests requests = new Requests();

  /** The driver, by its name in a URL. */
  @Parameter String driver;

  HikariDataSource pool;
  DataSource database;
  Connection admin;
  long session;

  static boolean isRunning() {
    if (PORT == null) {
      System.out.println("SKIPPED: these tests need a MariaDB server. Run .ci/mariadb for them.");
    }
    return PORT != null;
  }

  @BeforeEach
  void connect() throws SQLException {
    admin = DriverManager.getConnection(url("tester", PORT));
    usePool(url("tester", PORT));
  }

  @AfterEach
  void disconnect() throws SQLException {
    pool.close();
    admin.close();
  }

  String url(String user, Object port) {
    return "jdbc:%s://127.0.0.1:%s/shop?user=%s&password=%s"
        .formatted(driver, port, user, PASSWORD);
  }

  void usePool(String url) throws SQLException {
    if (pool != null) {
      pool.close();
    }
    pool = Sql.poolOfOne(url);
    database = BudgetDataSource.wrap(pool);
    session = Sql.number(database, "SELECT CONNECTION_ID()");
  }

  void awaitState(String state) throws Exception {
    Requests.until(() -> sessionIs("state = '" + state + "'"));
  }

  void awaitRunning(String sqlStart) throws Exception {
    Requests.until(() -> sessionIs("info LIKE '" + sqlStart + "%'"));
  }

  void assertIdleAndReusable() throws Exception {
    Requests.until(() -> sessionIs("info IS NULL"));
    assertThat(Sql.number(database, "SELECT CONNECTION_ID()")).isEqualTo(session);
  }

  private boolean sessionIs(String condition) throws SQLException {
    return Sql.number(admin, PROCESSES + "id = " + session + " AND " + condition) == 1;
  }
}
