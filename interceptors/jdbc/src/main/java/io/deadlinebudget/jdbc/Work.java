package io.deadlinebudget.jdbc;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A blocking JDBC call. */
interface Work<T> {
  @Nullable T run() throws SQLException;
}
