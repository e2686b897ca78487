package io.deadlinebudget.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Gives each test a pool of one connection to a real PostgreSQL, which all tests share. */
abstract class Postgres {
  static final String SLOW = "SELECT pg_sleep(10)";

  /** Started by the first test. It stops, and deletes its files, when the JVM ends. */
  static EmbeddedPostgres postgres;

  @RegisterExtension final Requests requests = new Requests();
  HikariDataSource pool;
  DataSource database;
  Connection admin;
  long backend;

  @BeforeEach
  void connect() throws IOException, SQLException {
    if (postgres == null) {
      postgres =
          EmbeddedPostgres.builder().setServerConfig("listen_addresses", "localhost").start();
    }
    admin = postgres.getPostgresDatabase().getConnection();
    Sql.run(admin, "DROP TABLE IF EXISTS stock; CREATE TABLE stock AS SELECT 1 AS items");
    pool = Sql.poolOfOne(postgres.getJdbcUrl("postgres", "postgres"));
    database = BudgetDataSource.wrap(pool);
    backend = Sql.number(database, "SELECT pg_backend_pid()");
  }

  @AfterEach
  void disconnect() throws SQLException {
    pool.close();
    admin.close();
  }

  void awaitSleep() throws Exception {
    Requests.until(() -> backendIs("wait_event = 'PgSleep'"));
  }

  boolean backendIs(String condition) throws SQLException {
    String sql = "SELECT count(*) FROM pg_stat_activity WHERE pid = " + backend;
    return Sql.number(admin, sql + " AND " + condition) == 1;
  }

  void assertIdleAndReusable() throws SQLException {
    assertThat(backendIs("state = 'idle'")).isTrue();
    assertThat(Sql.number(database, "SELECT pg_backend_pid()")).isEqualTo(backend);
  }
}
