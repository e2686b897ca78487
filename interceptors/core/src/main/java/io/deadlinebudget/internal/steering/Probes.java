package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.SECONDS;

import org.jspecify.annotations.Nullable;

/**
 * Says when an avoided replica gets a probe: a real call, which finds out whether it has healed.
 * The backoff grows with the time for which the replica is known to have been sick, so a false
 * alarm costs it hardly a turn. Not thread-safe: the lock of its {@link Steering} guards it.
 */
final class Probes {
  /** A healed replica is back within ten seconds even if one probe is unlucky. */
  private static final long LONGEST_WAIT = SECONDS.toNanos(4);

  /**
   * Another method than the one that went badly proves less, so it waits this many times longer.
   */
  private static final int OTHER_METHOD_FACTOR = 4;

  /** A symptom with a lower likelihood ratio is common anyway, and earns that much less backoff. */
  private static final double TELLING_RATIO = 20;

  private boolean sick;
  private long sickSince;
  private long sickFor;
  private long backoff;
  private long lastPickedAt;
  private @Nullable Attempt<?> pending;

  Probes(long now) {
    lastPickedAt = now;
  }

  /** Allows one probe at a time, unless that one has been open for the longest wait. */
  boolean isDue(boolean sameMethod, long now) {
    long waited = now - lastPickedAt;
    return waited >= LONGEST_WAIT
        || (pending == null && waited >= backoff * (sameMethod ? 1 : OTHER_METHOD_FACTOR));
  }

  void picked(Attempt<?> attempt, boolean asProbe, long now) {
    lastPickedAt = now;
    if (asProbe) {
      pending = attempt;
    }
  }

  /** Notes that an attempt has told all that it will. */
  void finished(Attempt<?> attempt) {
    if (attempt.equals(pending)) {
      pending = null;
    }
  }

  /** Notes a suspect's symptom, on an attempt that was sent at {@code sentAt}. */
  void backOff(Symptom symptom, double likelihoodRatio, long sentAt) {
    if (!sick) {
      sick = true;
      sickSince = sentAt;
    }
    sickFor = Math.max(sickFor, sentAt - sickSince);
    double weight = Math.min(1, (likelihoodRatio - 1) / TELLING_RATIO);
    backoff = Math.min(LONGEST_WAIT, (long) (weight * symptom.backoffFactor * sickFor));
  }

  /** Returns the time between the first and the latest attempt that went badly on the suspect. */
  long sickFor() {
    return sickFor;
  }

  void reset() {
    sick = false;
    sickFor = 0;
    backoff = 0;
  }
}
