package io.deadlinebudget.jdbc;

import java.io.IOException;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Ends a statement from another thread, in the way that its driver needs.
 *
 * @param mayAbort whether the connection may be closed under the statement if no cancel works
 */
record Cancellation(Driver driver, Connection connection, Statement statement, boolean mayAbort) {
  private static final Logger logger = Logger.getLogger(Cancellation.class.getName());

  /**
   * Call this before the statement blocks, as drivers lock the connection meanwhile. A write in
   * autocommit is never aborted: it could still take effect, and nobody would get its result.
   */
  static Cancellation of(Driver driver, Connection connection, Statement statement, Effect effect)
      throws SQLException {
    boolean mayAbort =
        driver != Driver.OTHER && (effect == Effect.READS || !connection.getAutoCommit());
    return new Cancellation(driver, connection, statement, mayAbort);
  }

  /**
   * Asks the database to end the statement. The PostgreSQL driver's {@code Statement.cancel} acts
   * once for each execution, even if the server had not begun it, and not at all while a cursor
   * fetches. Its connection always cancels.
   */
  void cancel() throws SQLException {
    switch (driver) {
      case POSTGRES -> Reflection.call(driver.unwrap(connection), "cancelQuery");
      case MARIADB -> Reflection.call(driver.unwrap(connection), "cancelCurrentQuery");
      case MYSQL -> killQuery();
      case OTHER -> statement.cancel();
    }
  }

  /**
   * Connector/J's {@code Statement.cancel} does nothing while rows stream, and when it comes too
   * late it reports a write that has been made as cancelled. This sends the same command without
   * telling the driver, so that the server's answer stands.
   */
  private void killQuery() throws SQLException {
    Object session = Reflection.get(driver.unwrap(connection), "getSession");
    Object host = Reflection.get(session, "getHostInfo");
    try (Connection second =
            (Connection) Reflection.create("com.mysql.cj.jdbc.ConnectionImpl", host);
        Statement kill = second.createStatement()) {
      kill.execute("KILL QUERY " + Reflection.get(session, "getThreadId"));
    }
  }

  /**
   * Closes the socket, after which the pool replaces the connection. The MariaDB driver's {@code
   * abort} and {@code close} both wait for a read that is blocked, so its socket is closed directly
   * where it can be reached.
   */
  void abort() throws SQLException, IOException {
    if (driver == Driver.MARIADB
        && Reflection.field(Reflection.get(driver.unwrap(connection), "getClient"), "socket")
            instanceof Socket socket) {
      socket.close();
    } else {
      connection.abort(Runnable::run);
    }
  }

  /**
   * Removes what the cancels have left behind, on the statement's own thread. H2 marks the parsed
   * command, and keeps a mark that came too late in the session's cache, where it would fail the
   * next run of that SQL. Setting the schema empties the cache.
   */
  void cleanUp() {
    try {
      if (driver == Driver.OTHER
          && "H2".equals(connection.getMetaData().getDatabaseProductName())) {
        connection.setSchema(connection.getSchema());
      }
    } catch (SQLException e) {
      logger.log(Level.FINE, "The connection was closed along with its statement", e);
    }
  }
}
