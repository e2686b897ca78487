package io.deadlinebudget.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;

/** Short ways to run SQL. */
final class Sql {
  private Sql() {}

  /** Returns a pool of one connection, so that each borrower gets the one before's. */
  static HikariDataSource poolOfOne(String url) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(1);
    return pool;
  }

  static boolean run(DataSource database, String sql) throws SQLException {
    try (Connection connection = database.getConnection()) {
      return run(connection, sql);
    }
  }

  static boolean run(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.execute(sql);
    }
  }

  static int count(ResultSet rows) throws SQLException {
    int count = 0;
    while (rows.next()) {
      count++;
    }
    return count;
  }

  static long number(DataSource database, String sql) throws SQLException {
    try (Connection connection = database.getConnection()) {
      return number(connection, sql);
    }
  }

  static long number(Connection connection, String sql) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.execute();
      ResultSet rows = statement.getResultSet();
      rows.next();
      return rows.getLong(1);
    }
  }
}
