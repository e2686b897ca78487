package io.deadlinebudget.demo.services;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;
import javax.sql.DataSource;

/** The store's connection pool and its sample data, on H2 or PostgreSQL. */
public final class Database {
  /** The size of the pool. */
  public static final int CONNECTIONS = 4;

  /** The sample orders have the ids 1 to this. */
  public static final int ORDERS = 1000;

  private static final String SAMPLE_DATA =
      """
      CREATE TABLE IF NOT EXISTS demo_orders (id VARCHAR PRIMARY KEY, item VARCHAR, quantity INT);
      CREATE TABLE IF NOT EXISTS demo_payments (order_id VARCHAR PRIMARY KEY, status VARCHAR);
      INSERT INTO demo_orders
        SELECT CAST(n AS VARCHAR),
               CASE MOD(n, 3) WHEN 0 THEN 'kettle' WHEN 1 THEN 'teapot' ELSE 'mug' END,
               1 + MOD(n, 4)
        FROM generate_series(1, %d) AS numbers(n)
        WHERE NOT EXISTS (SELECT 1 FROM demo_orders);
      INSERT INTO demo_payments
        SELECT id, CASE quantity WHEN 4 THEN 'pending' ELSE 'paid' END
        FROM demo_orders
        WHERE NOT EXISTS (SELECT 1 FROM demo_payments);
      """
          .formatted(ORDERS);

  private Database() {}

  /** Returns the URL of a new H2 database in memory, which lasts while it has a connection. */
  public static String inMemory() {
    return "jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_ON_EXIT=FALSE";
  }

  /** Opens a pool on a database, and {@linkplain #prepare prepares} that. */
  public static HikariDataSource open(String jdbcUrl) throws SQLException {
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl(jdbcUrl);
    config.setMaximumPoolSize(CONNECTIONS);
    HikariDataSource pool = new HikariDataSource(config);
    try {
      prepare(pool);
      return pool;
    } catch (SQLException e) {
      pool.close();
      throw e;
    }
  }

  /** Creates and fills the two tables, unless they are there. */
  public static void prepare(DataSource database) throws SQLException {
    try (Connection connection = database.getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute(SAMPLE_DATA);
    }
  }
}
