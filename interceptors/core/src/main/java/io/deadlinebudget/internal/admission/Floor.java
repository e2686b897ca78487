package io.deadlinebudget.internal.admission;

/**
 * The most calls in flight at which they still finish with plenty of time to spare. A limit that is
 * too low costs answers, and one up to here costs only some latency, so a limit goes below it only
 * on precise evidence. It moves with each call, and so follows a change within a few latencies. Not
 * thread-safe.
 */
final class Floor {
  /** The latency that it aims for, as a share of the patience. */
  private static final double COMFORTABLE = 0.25;

  /** The most that one call moves it. Below 1, the delay of a latency cannot make it swing. */
  private static final double GAIN = 0.6;

  /** While it recovers, it doubles with each latency until calls take this share of their time. */
  private static final double QUICK = 0.35;

  private final long patience;
  private boolean recovering;
  private double calls;

  Floor(long patience) {
    this.patience = patience;
  }

  int calls() {
    return (int) calls;
  }

  void ended(long latency, long budget, int limit, boolean othersWait) {
    double spare =
        Math.max(-1, 1 - (double) latency / (COMFORTABLE * (double) Math.min(budget, patience)));
    if (recovering) {
      boolean quick = latency < QUICK * (double) Math.min(budget, 2 * patience);
      calls = quick ? (othersWait ? Math.max(calls, limit) + 1 : calls) : Math.max(0, calls - 1);
    } else if (spare < 0) {
      calls = Math.max(0, calls + GAIN * spare);
    } else if (othersWait) {
      calls = Math.max(calls, limit) + GAIN * spare;
    }
  }

  /**
   * A collapse or a stall leaves the limit so low that the usual pace would shed healthy calls for
   * long.
   */
  void recover() {
    recovering = true;
  }

  void clear() {
    recovering = false;
    calls = 0;
  }
}
