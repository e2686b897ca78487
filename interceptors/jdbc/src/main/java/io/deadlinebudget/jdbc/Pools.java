package io.deadlinebudget.jdbc;

import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import javax.sql.DataSource;

/** What is known about the common data sources. The module depends on none of them. */
final class Pools {
  private static final String HIKARI = "com.zaxxer.hikari.HikariDataSource";
  private static final String SPRING_ROUTER =
      "org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource";

  /**
   * Exact classes, since a subclass may choose a tenant or a transaction by a thread-local. H2's
   * own are left out: they stand in for a database in tests, where virtual time cannot see a
   * background thread.
   */
  private static final Set<String> SAME_ON_ANY_THREAD =
      Set.of(
          HIKARI,
          "com.mchange.v2.c3p0.ComboPooledDataSource",
          "com.mysql.cj.jdbc.MysqlDataSource",
          "org.apache.commons.dbcp2.BasicDataSource",
          "org.apache.tomcat.dbcp.dbcp2.BasicDataSource",
          "org.apache.tomcat.jdbc.pool.DataSource",
          "org.mariadb.jdbc.MariaDbDataSource",
          "org.mariadb.jdbc.MariaDbPoolDataSource",
          "org.postgresql.ds.PGSimpleDataSource",
          "org.springframework.jdbc.datasource.DriverManagerDataSource",
          "org.springframework.jdbc.datasource.SimpleDriverDataSource");

  /** For a Spring router that does nothing but route, the method that chooses its pool. */
  private static final ClassValue<Optional<Method>> CHOOSER =
      new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
          Class<?>[] declaring =
              Arrays.stream(type.getMethods())
                  .filter(method -> method.getName().equals("getConnection"))
                  .map(Method::getDeclaringClass)
                  .distinct()
                  .toArray(Class<?>[]::new);
          if (declaring.length != 1 || !declaring[0].getName().equals(SPRING_ROUTER)) {
            return Optional.empty();
          }
          return Arrays.stream(declaring[0].getDeclaredMethods())
              .filter(method -> method.getName().equals("determineTargetDataSource"))
              .filter(Method::trySetAccessible)
              .findAny();
        }
      };

  private Pools() {}

  /** Returns the pool that {@code source} would borrow from on this thread, or else itself. */
  static DataSource behind(DataSource source) throws SQLException {
    Optional<Method> chooser = CHOOSER.get(source.getClass());
    return chooser.isEmpty()
        ? source
        : behind((DataSource) Objects.requireNonNull(Reflection.call(source, chooser.get())));
  }

  /** Returns whether it is known not to matter which thread borrows from {@code pool}. */
  static boolean isSameOnAnyThread(DataSource pool) {
    return SAME_ON_ANY_THREAD.contains(pool.getClass().getName());
  }

  /**
   * Returns whether a borrower would only wait in a queue that an interrupt ends. That holds for a
   * running HikariCP with no idle connection, since it does not test one that has just come back.
   */
  static boolean onlyQueues(DataSource pool) throws SQLException {
    if (!pool.getClass().getName().equals(HIKARI)) {
      return false;
    }
    Object running = Reflection.call(pool, "getHikariPoolMXBean");
    return running != null
        && Reflection.get(running, "getIdleConnections").equals(0)
        && Reflection.get(pool, "isAllowPoolSuspension").equals(false);
  }
}
