package io.deadlinebudget.load.cost;

import java.util.concurrent.ExecutionException;

/** Calls on one link, with the same number in flight throughout. For one thread. */
interface Traffic extends AutoCloseable {
  /** Starts a call, and returns the answer to the oldest. */
  Integer call() throws ExecutionException, InterruptedException;

  @Override
  void close();
}
