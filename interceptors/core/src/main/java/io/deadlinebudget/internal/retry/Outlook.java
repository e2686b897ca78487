package io.deadlinebudget.internal.retry;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What the latest attempts under one retry budget say of the backend: whether it is down, and
 * whether retries are saving calls. A balance cannot tell, since an outage and an overload both
 * empty it. Lock-free; a race only blurs a count.
 */
final class Outlook {
  /** A backend that only sheds, or fails half of its calls, hardly ever fails so many in a row. */
  private static final int FAILURES_OF_AN_OUTAGE = 20;

  /** An outage that has lasted so long is unlikely to end within one call's backoffs. */
  private static final long SHORT_OUTAGE = TimeUnit.SECONDS.toNanos(10);

  /** Outages this close together count as one: that is how a limit on the rate sheds calls. */
  private static final long LEAST_RECOVERY = TimeUnit.SECONDS.toNanos(3);

  /** Small, so that a few calls are enough to show that a flaky backend has died. */
  private static final int MOST_LEAD = 3;

  private final AtomicInteger failuresInARow = new AtomicInteger();
  private volatile long downSince;
  private volatile long lastDownAt;

  /** How far the calls that retries saved are ahead of those that were given up. */
  private final AtomicInteger lead = new AtomicInteger();

  Outlook(long now) {
    lastDownAt = now - LEAST_RECOVERY;
  }

  void succeeded() {
    // Every healthy call comes here, so it only reads.
    if (failuresInARow.get() != 0) {
      failuresInARow.set(0);
    }
  }

  void failed(long now) {
    if (isDown()) {
      lastDownAt = now;
      return;
    }
    // Read first, since the next failure overwrites it as soon as the backend counts as down.
    boolean hadRecovered = now - lastDownAt >= LEAST_RECOVERY;
    if (failuresInARow.incrementAndGet() >= FAILURES_OF_AN_OUTAGE) {
      if (hadRecovered) {
        downSince = now;
      }
      lastDownAt = now;
    }
  }

  boolean isDown() {
    return failuresInARow.get() >= FAILURES_OF_AN_OUTAGE;
  }

  /** Returns whether the backend is down, and may well be back soon. */
  boolean isBrieflyDown(long now) {
    return isDown() && now - downSince < SHORT_OUTAGE;
  }

  void saved() {
    lead.updateAndGet(calls -> Math.min(MOST_LEAD, calls + 1));
  }

  /** Counts a call that ran out of retries. Returns whether more had lately been saved. */
  boolean gaveUp() {
    return lead.getAndUpdate(calls -> Math.max(-MOST_LEAD, calls - 1)) > 0;
  }
}
