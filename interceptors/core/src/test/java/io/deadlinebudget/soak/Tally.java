package io.deadlinebudget.soak;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import java.lang.ref.Cleaner;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;

/** Counts events without keeping them, and waits for the last stragglers. */
final class Tally implements BudgetListener {
  private static final Cleaner CLEANER = Cleaner.create();

  final AtomicLong openHops = new AtomicLong();
  final LongAdder retries = new LongAdder();
  final LongAdder hedges = new LongAdder();
  private final AtomicLong uncollectedHops = new AtomicLong();
  private final Queue<Gauge> gauges = new ConcurrentLinkedQueue<>();

  /** Waits until something that must end by itself has come down to zero. */
  static void awaitZero(String what, Supplier<Number> level) {
    long giveUp = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    while (level.get().doubleValue() != 0 && giveUp - System.nanoTime() > 0) {
      Uninterruptibles.sleepUninterruptibly(5, MILLISECONDS);
    }
    assertThat(level.get().doubleValue()).as(what).isZero();
  }

  /** Returns how many hops are still in memory. It takes a few calls to count a hop out. */
  long reachableHops() {
    System.gc();
    return uncollectedHops.get();
  }

  double level(Gauge.Kind kind) {
    return gauges.stream().filter(gauge -> gauge.kind() == kind).mapToDouble(Gauge::value).sum();
  }

  @Override
  public void onHopStart(Hop hop) {
    openHops.incrementAndGet();
    uncollectedHops.incrementAndGet();
    CLEANER.register(hop, uncollectedHops::decrementAndGet);
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    openHops.decrementAndGet();
  }

  @Override
  public void onAttemptEnd(Hop hop, Attempt attempt) {
    if (attempt.number() > 1) {
      (attempt.hedge() ? hedges : retries).increment();
    }
  }

  @Override
  public void onGauge(Gauge gauge) {
    gauges.add(gauge);
  }
}
