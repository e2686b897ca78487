package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.stats.Latencies;

/**
 * The recent service times of one method, which say how long its next call needs. Not thread-safe.
 *
 * <p>An estimate that refuses every call would never be corrected, so samples expire, and a method
 * that has started nothing for a while gets a probe: one call that runs whatever the estimate says.
 */
public final class ServiceTimes {
  private static final long PROBE_AFTER = MILLISECONDS.toNanos(250);

  final Latencies samples = new Latencies(64, 16, SECONDS.toNanos(30));
  private long lastStart;
  private long lastProbe;
  private boolean probed;
  private boolean probing;

  /**
   * With permits to spare, the method's other calls do not put a probe off: they may be unlike it.
   */
  boolean wantsProbe(boolean permitsToSpare, long now) {
    return !probing
        && (now - lastStart >= PROBE_AFTER
            || (permitsToSpare && (!probed || now - lastProbe >= PROBE_AFTER)));
  }

  void started(boolean probe, long now) {
    lastStart = now;
    if (probe) {
      probing = true;
      probed = true;
      lastProbe = now;
    }
  }

  void probeEnded() {
    probing = false;
  }
}
