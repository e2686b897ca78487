package io.deadlinebudget.internal.hop;

import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.internal.settings.Settings;
import io.grpc.Deadline;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.DoubleSupplier;

/**
 * What all hops of one service share. Any thread may use it.
 *
 * @param inForce holds the settings, which can be swapped while the service runs
 */
public record Service(
    String name,
    AtomicReference<Settings> inForce,
    Deadline.Ticker ticker,
    Threads threads,
    DoubleSupplier random,
    Events events) {

  /** Returns the settings in force. */
  public Settings settings() {
    return Objects.requireNonNull(inForce.get());
  }

  /** Reads the clock. Only the difference between two readings means anything. */
  public long now() {
    return ticker.nanoTime();
  }
}
