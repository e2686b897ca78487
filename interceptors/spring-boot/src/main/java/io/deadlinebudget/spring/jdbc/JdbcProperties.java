package io.deadlinebudget.spring.jdbc;

import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.spring.internal.Property;
import java.time.Duration;
import java.util.Objects;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How the data sources are wrapped.
 *
 * @param enabled Whether to bound the pool wait and each statement by the budget.
 * @param cap Longest that one pool wait or statement within a budget may take.
 * @param minimum Least time with which a pool wait or statement is started.
 * @param defaultTimeout Limit of a pool wait or statement outside any budget, in either mode.
 * @param nameStatements Most statement names, such as jdbc/select:orders, in metrics and verdicts.
 *     By default statements have no names.
 * @param borrowInBackground Whether another thread may borrow the connection. By default it does
 *     for the common pools.
 */
@ConfigurationProperties("deadline-budget.jdbc")
record JdbcProperties(
    @DefaultValue("false") boolean enabled,
    @Nullable Duration cap,
    @Nullable Duration minimum,
    @Nullable Duration defaultTimeout,
    @Nullable Integer nameStatements,
    @Nullable Boolean borrowInBackground) {
  static final Property AT = Property.ROOT.child("jdbc");

  boolean hasSettings() {
    return Stream.of(cap, minimum, defaultTimeout, nameStatements, borrowInBackground)
        .anyMatch(Objects::nonNull);
  }

  DataSource wrap(DataSource pool) {
    HopPolicy policy = AT.child("cap").apply(HopPolicy.defaults(), cap, HopPolicy::withCap);
    policy = AT.child("minimum").apply(policy, minimum, HopPolicy::withMinimum);
    policy =
        AT.child("default-timeout").apply(policy, defaultTimeout, HopPolicy::withDefaultTimeout);
    BudgetDataSource.Builder builder = BudgetDataSource.builder(pool).policy(policy);
    if (borrowInBackground != null) {
      builder.borrowInBackground(borrowInBackground);
    }
    return AT.child("name-statements")
        .apply(builder, nameStatements, BudgetDataSource.Builder::nameStatements)
        .build();
  }
}
