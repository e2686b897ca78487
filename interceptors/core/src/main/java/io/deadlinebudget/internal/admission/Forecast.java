package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.HashMap;
import java.util.Map;

/**
 * Estimates which calls admission would shed, on a server that runs them all. Not thread-safe.
 *
 * <p>{@link Permits} cannot do this: it would learn from service times that are long only because
 * nothing is being shed, and so report far too much.
 */
public interface Forecast {
  /** A call starts beside {@code running} others. Returns whether it would have been shed. */
  boolean wouldShed(String method, long remaining, int running, long now);

  /** The work of a call that started beside {@code running} others has ended. */
  void ended(String method, long serviceTime, int running, boolean late);

  /** Pours each call's usual work into a model queue, which a known number of permits drain. */
  final class OfFixedLimit implements Forecast {
    private static final long LONGEST_WAIT = SECONDS.toNanos(1);
    private static final int MEMORY = 256;

    private static final class Mean {
      double nanos;
      int count;
    }

    private final int limit;
    private final Map<String, Mean> uncrowded = new HashMap<>();
    private double backlog;
    private long drainedAt;

    public OfFixedLimit(int limit) {
      this.limit = limit;
    }

    @Override
    public boolean wouldShed(String method, long remaining, int running, long now) {
      backlog = running == 0 ? 0 : Math.max(0, backlog - (double) (now - drainedAt) * limit);
      drainedAt = now;
      if (running >= limit && backlog / limit > (double) Math.min(remaining, LONGEST_WAIT)) {
        return true;
      }
      Mean mean = uncrowded.get(method);
      backlog += mean == null ? 0 : mean.nanos;
      return false;
    }

    @Override
    public void ended(String method, long serviceTime, int running, boolean late) {
      Mean mean = uncrowded.computeIfAbsent(method, unused -> new Mean());
      if (running < limit || mean.count == 0) {
        mean.count = Math.min(mean.count + 1, MEMORY);
        mean.nanos += ((double) serviceTime - mean.nanos) / mean.count;
      }
    }
  }

  /** While work is ending late, reports the arrivals that exceed the rate at which it ends. */
  final class OfAdaptiveLimit implements Forecast {
    private static final int SLACK = 64;
    private static final double TOO_LATE = 0.25;

    private double lateShare;
    private int credit = SLACK;

    @Override
    public boolean wouldShed(String method, long remaining, int running, long now) {
      if (lateShare < TOO_LATE || running == 0) {
        credit = SLACK;
      }
      if (credit == 0) {
        return true;
      }
      credit--;
      return false;
    }

    @Override
    public void ended(String method, long serviceTime, int running, boolean late) {
      lateShare += ((late ? 1 : 0) - lateShare) / SLACK;
      credit = Math.min(credit + 1, SLACK);
    }
  }
}
