package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

/**
 * Tells a burst from overload, and says how the queue is served. Not thread-safe.
 *
 * <p>A standing queue is judged period by period. If waiters run out of time in it, the newest are
 * served first. If arrivals outrun grants for two periods on end, it is also cut to a depth. That
 * depth grows whenever a permit goes unused and shrinks with each call shed, so it is deep at the
 * edge of capacity, where a queue keeps the handlers busy, and short far beyond it.
 */
final class Overload {
  private static final long SHORTEST_PERIOD = MILLISECONDS.toNanos(125);
  private static final int SERVICE_TIMES_PER_PERIOD = 6;
  private static final int CALM_PERIODS = 8;
  private static final int LEAST_DEPTH = 4;
  private static final double SHRINK = 1 - 1.0 / 200;
  private static final double UNBOUNDED = Double.POSITIVE_INFINITY;

  private boolean newestFirst;
  private double depth = UNBOUNDED;
  private long lastLoss;

  private long periodStart;
  private boolean stood;
  private long growingPeriods;
  private long arrivals;
  private long grants;
  private long losses;

  boolean newestFirst() {
    return newestFirst;
  }

  boolean tooDeep(int waiting) {
    return waiting > depth;
  }

  /**
   * Brings the judgement up to date. Call it before the queue changes.
   *
   * @param patient whether more permits may be on their way, so that shedding should not start
   */
  void review(int waiting, long meanServiceTime, boolean patient, long now) {
    long period = Math.max(SHORTEST_PERIOD, SERVICE_TIMES_PER_PERIOD * meanServiceTime);
    if (waiting == 0) {
      if (now - lastLoss > CALM_PERIODS * period) {
        newestFirst = false;
        depth = UNBOUNDED;
      }
      stood = false;
      growingPeriods = 0;
      startPeriod(now);
    } else if (now - periodStart >= period) {
      // The square root is the standard deviation that chance alone gives the difference.
      boolean growing = arrivals - grants > Math.sqrt((double) (arrivals + grants));
      growingPeriods = growing ? growingPeriods + 1 : 0;
      if (growingPeriods >= 2) {
        newestFirst = true;
        lastLoss = now;
        if (!patient) {
          // Twice the queue at first, in case this is chance, and less with each period after.
          depth =
              Math.max(
                  LEAST_DEPTH, Math.min(depth, 2.0 * waiting / Math.min(3, growingPeriods - 1)));
        }
      } else if (stood && losses * 20 > grants) {
        newestFirst = true;
      }
      stood = true;
      startPeriod(now);
    }
  }

  void arrived() {
    arrivals++;
  }

  void granted() {
    grants++;
  }

  /** A freed permit found nobody waiting. */
  void permitUnused() {
    depth++;
  }

  /** A waiter ran out of time, or found no room. */
  void lost(long now) {
    losses++;
    lastLoss = now;
  }

  /** A waiter was shed for being beyond the depth. */
  void shed(long now) {
    depth = Math.max(LEAST_DEPTH, depth * SHRINK);
    lastLoss = now;
  }

  private void startPeriod(long now) {
    periodStart = now;
    arrivals = 0;
    grants = 0;
    losses = 0;
  }
}
