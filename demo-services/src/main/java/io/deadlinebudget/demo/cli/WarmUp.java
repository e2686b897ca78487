package io.deadlinebudget.demo.cli;

import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.host.LocalChain;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.event.BudgetListener;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;

/** A first call in a cold JVM takes longer than a whole budget, so a private chain takes it. */
final class WarmUp {
  private static final int ORDERS = 20;
  private static final Duration TOO_LITTLE = Duration.ofMillis(70);

  private WarmUp() {}

  /** Runs the code of a call that succeeds, and of one that is refused. */
  static void run(Stack stack, BudgetListener... listeners) throws IOException, SQLException {
    try (LocalChain chain = new LocalChain(stack, new Faults(Duration.ZERO), listeners)) {
      chain.warmUp(ORDERS);
      Reply.call(chain.gateway(), "1", TOO_LITTLE);
    }
  }
}
