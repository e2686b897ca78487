package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.Nullable;

/**
 * A method's latency and throughput on a good day, learned from the stretches of time in which it
 * keeps up. Both are zero until there has been one. Not thread-safe.
 */
final class Usual {
  private static final int CALLS_A_STRETCH = 32;
  private static final double KEEPING_UP = 0.9;
  private static final double TOO_MANY_MISSES = 0.25;

  /** A figure gets worse by this factor at most in a stretch, so a slow overload is never usual. */
  private static final double DRIFT = 1.05;

  private @Nullable Totals stretchStart;
  private double latency;
  private double throughput;

  double latency() {
    return latency;
  }

  double throughput() {
    return throughput;
  }

  void learn(Totals now, long patience) {
    if (stretchStart == null) {
      stretchStart = now;
    }
    Totals stretch = now.since(stretchStart);
    if (stretch.ended() < CALLS_A_STRETCH || stretch.time() < patience / 2) {
      return;
    }
    stretchStart = now;
    if (stretch.shareEnded() < KEEPING_UP || stretch.shareMissed() > TOO_MANY_MISSES) {
      return;
    }
    if (latency == 0) {
      latency = stretch.meanLatency();
      throughput = stretch.throughput();
    }
    latency = Math.min(latency * DRIFT, (latency + stretch.meanLatency()) / 2);
    throughput = Math.max(throughput / DRIFT, (throughput + stretch.throughput()) / 2);
  }

  /** Drops the stretch that is under way, because a limit has interrupted it. */
  void skipStretch() {
    stretchStart = null;
  }
}
