package io.deadlinebudget.demo.services;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import javax.sql.DataSource;

/** Every limit of the three services. Each keeps the default reserve of 10%. */
public final class Policies {
  private Policies() {}

  /** A caller that sets no deadline gets 300 ms, and none gets more than 10 s. */
  public static DeadlineBudgets.Builder gateway(DeadlineBudgets.Builder builder) {
    return builder.inbound(
        HopPolicy.defaults().withDefaultTimeout(ofMillis(300)).withCap(ofSeconds(10)));
  }

  /** The cache gets a short cap, and the database is asked only if enough is left. */
  public static DeadlineBudgets.Builder orders(DeadlineBudgets.Builder builder) {
    return builder
        .inbound("shop.Orders/GetOrder", HopPolicy.defaults().withMinimum(ofMillis(80)))
        .outbound("shop.Store/GetCached", HopPolicy.defaults().withCap(ofMillis(50)))
        .outbound(
            "shop.Store/Query",
            HopPolicy.defaults().withCap(ofMillis(400)).withMinimum(ofMillis(40)));
  }

  /** No more handlers run than there are connections for. */
  public static DeadlineBudgets.Builder store(DeadlineBudgets.Builder builder) {
    return builder.admission(Admission.concurrency(Database.CONNECTIONS));
  }

  /** A query ends with the budget, and takes no more than 150 ms. */
  public static DataSource database(DataSource pool) {
    return BudgetDataSource.wrap(pool, HopPolicy.defaults().withCap(ofMillis(150)));
  }
}
