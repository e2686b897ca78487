package io.deadlinebudget.internal.hop;

import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.internal.settings.Layers;
import io.deadlinebudget.internal.settings.LivePolicy;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.internal.settings.SettingsAudit;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.grpc.Deadline;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleSupplier;

/** What all hops of one service share. Any thread may use it. */
public final class Service {
  /** 2^32 over the golden ratio. Its multiples are spread evenly, also over any short run. */
  private static final int COHORT_STRIDE = 0x9E3779B9;

  private final String name;
  private final Deadline.Ticker ticker;
  private final Threads threads;
  private final DoubleSupplier random;
  private final Events events;
  private final AtomicInteger cohorts = new AtomicInteger();
  private final Recoveries recoveries = new Recoveries();
  private final LivePolicy policy;

  public Service(
      String name,
      Layers layers,
      Deadline.Ticker ticker,
      Threads threads,
      DoubleSupplier random,
      Events events) {
    this.name = name;
    this.policy = new LivePolicy(layers, events, threads);
    this.ticker = ticker;
    this.threads = threads;
    this.random = random;
    this.events = events;
  }

  public String name() {
    return name;
  }

  public Deadline.Ticker ticker() {
    return ticker;
  }

  public Threads threads() {
    return threads;
  }

  public DoubleSupplier random() {
    return random;
  }

  public Events events() {
    return events;
  }

  /** Returns the settings in force. */
  public Settings settings() {
    return policy.settings();
  }

  public LivePolicy policy() {
    return policy;
  }

  public SettingsAudit audit() {
    return policy.audit();
  }

  public Recoveries recoveries() {
    return recoveries;
  }

  /** Reads the clock. Only the difference between two readings means anything. */
  public long now() {
    return ticker.nanoTime();
  }

  /** Returns the cohort for a request that came with none. */
  public int drawCohort() {
    long spread = Integer.toUnsignedLong(cohorts.addAndGet(COHORT_STRIDE));
    return (int) ((spread * PriorityHeaders.COHORTS) >>> Integer.SIZE);
  }
}
