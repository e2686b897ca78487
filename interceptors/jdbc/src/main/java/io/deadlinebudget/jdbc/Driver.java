package io.deadlinebudget.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.EnumMap;
import java.util.Map;

/** The drivers that need a treatment of their own. The module depends on none of them. */
enum Driver {
  POSTGRES,
  MARIADB,
  MYSQL,
  OTHER;

  private static final Map<Driver, String> CONNECTION_TYPES =
      Map.of(
          POSTGRES, "org.postgresql.PGConnection",
          MARIADB, "org.mariadb.jdbc.Connection",
          MYSQL, "com.mysql.cj.jdbc.JdbcConnection");

  /** The drivers' connection types that a pool's connection class can see. */
  private static final ClassValue<Map<Driver, Class<?>>> VISIBLE_TYPES =
      new ClassValue<>() {
        @Override
        protected Map<Driver, Class<?>> computeValue(Class<?> pooled) {
          Map<Driver, Class<?>> visible = new EnumMap<>(Driver.class);
          CONNECTION_TYPES.forEach(
              (driver, name) -> {
                try {
                  visible.put(driver, Class.forName(name, false, pooled.getClassLoader()));
                } catch (ClassNotFoundException expected) {
                  // The application does not have this driver.
                }
              });
          return visible;
        }
      };

  /** Finds the driver behind a connection, without a round trip. */
  static Driver of(Connection connection) throws SQLException {
    for (Map.Entry<Driver, Class<?>> type : VISIBLE_TYPES.get(connection.getClass()).entrySet()) {
      if (connection.isWrapperFor(type.getValue())) {
        return type.getKey();
      }
    }
    return OTHER;
  }

  /** Returns this driver's own connection from behind a pool's. Not for {@link #OTHER}. */
  Object unwrap(Connection connection) throws SQLException {
    return connection.unwrap(VISIBLE_TYPES.get(connection.getClass()).get(this));
  }

  /** Returns whether the server is MySQL or MariaDB. Either driver can talk to either. */
  boolean speaksMysql() {
    return this == MARIADB || this == MYSQL;
  }
}
