package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.SECONDS;

import org.jspecify.annotations.Nullable;

/**
 * What one channel knows of one connected replica, and how each attempt changes that. Not
 * thread-safe: the lock of its {@link Steering} guards it.
 */
final class Replica<T> {
  /** A stall shorter than this is part of ordinary queueing, and is not reported. */
  private static final long LASTING_STALL = SECONDS.toNanos(1);

  /** Others may queue on this one's account for this share of the time that it has been sick. */
  private static final double TOLERATED_SHARE_OF_SICKNESS = 0.05;

  /** If it is only slow, they may also queue for no more than this share of its own delay. */
  private static final double TOLERATED_SHARE_OF_DELAY = 0.3;

  /** A symptom, with the method that showed it and the time that the attempt took. */
  private record Finding(Symptom symptom, MethodStats method, long latency) {}

  final T target;
  final Probes probes;
  final Headroom headroom = new Headroom();
  final OpenCalls openCalls;

  private final Backlog backlog = new Backlog();
  private final Suspicion suspicion = new Suspicion();
  private final long warmAt;

  /** The latest finding against a suspect, or null if the replica is none. */
  private @Nullable Finding finding;

  /** Until {@code warmAt}, slow answers are not held against the replica. */
  Replica(T target, long warmAt, long now) {
    this.target = target;
    this.warmAt = warmAt;
    this.probes = new Probes(now);
    this.openCalls = new OpenCalls(now);
  }

  Condition condition(long now) {
    if (finding != null && finding.symptom != Symptom.SLOW) {
      return Condition.FAILING;
    }
    // Once the others have become about as slow, there is nothing to gain by avoiding it.
    boolean slow = finding != null && finding.method.isUnusual(finding.latency);
    return slow || backlog.wasStalledAt(now) ? Condition.LAGGING : Condition.HEALTHY;
  }

  /** Returns whether it is unhealthy, and not just for the moment. */
  boolean isSick(long now) {
    return isSuspect()
        ? condition(now) != Condition.HEALTHY
        : backlog.wasStalledAt(now - LASTING_STALL);
  }

  /** Returns whether the evidence of its ended attempts says that it is sick. */
  boolean isSuspect() {
    return finding != null;
  }

  boolean isProbeDue(MethodStats method, long now) {
    return probes.isDue(finding == null || finding.method.equals(method), now);
  }

  /**
   * Returns how long calls may queue on a replica that takes this one's turn. It starts near zero,
   * because in a busy fleet even a short false alarm builds queues that are slow to drain.
   */
  double tolerance(long now) {
    long sickFor = Math.max(probes.sickFor(), backlog.age(now));
    double tolerance = TOLERATED_SHARE_OF_SICKNESS * sickFor;
    if (finding != null && finding.symptom == Symptom.SLOW) {
      long delay = finding.method.excess(finding.latency);
      tolerance = Math.min(tolerance, TOLERATED_SHARE_OF_DELAY * delay);
    }
    return MethodStats.JITTER + tolerance;
  }

  void sent(Attempt<T> attempt) {
    backlog.sent(attempt);
  }

  void answered(Attempt<T> attempt, long now) {
    long latency = now - attempt.sentAt;
    backlog.answered(attempt);
    if (attempt.method.unary) {
      headroom.record(attempt, latency);
    }
    judge(attempt, attempt.method.isSlow(latency) ? Symptom.SLOW : null, now);
  }

  void failed(Attempt<T> attempt, long now) {
    backlog.answered(attempt);
    judge(attempt, Symptom.FAILED, now);
  }

  /**
   * A cancel, a timeout or a refusal for too short a deadline shows only that the answer would have
   * taken longer. That counts against the replica if it was long already, and never in its favour.
   */
  void abandoned(Attempt<T> attempt, long now) {
    MethodStats method = attempt.method;
    long age = now - attempt.sentAt;
    backlog.abandoned(attempt);
    if (method.unary && method.isNearTimeout(age, attempt.timeout)) {
      headroom.record(attempt, age);
    }
    if (method.isMissingItsAnswer(age) && !backlog.isOvertaken(attempt)) {
      judge(attempt, Symptom.UNANSWERED, now);
    } else if (method.isSlow(age)) {
      judge(attempt, Symptom.SLOW, now);
    }
  }

  /**
   * A call waits in the transport while the replica is at its limit of streams, or reads nothing.
   */
  void neverSent(Attempt<T> attempt, long now) {
    if (attempt.method.isMissingItsAnswer(now - attempt.sentAt)) {
      judge(attempt, Symptom.UNANSWERED, now);
    }
  }

  private void judge(Attempt<T> attempt, @Nullable Symptom symptom, long now) {
    boolean showsTheNorm = !isSuspect();
    if (symptom == null) {
      wentWell(attempt);
    } else if (symptom != Symptom.SLOW || now - warmAt >= 0) {
      wentBadly(attempt, symptom, now);
    }
    if (showsTheNorm) {
      attempt.method.recordOutcome(symptom);
    }
  }

  private void wentWell(Attempt<T> attempt) {
    // Calls from before the suspicion do not lift it: they are the share that a flaky replica gets
    // right, or belong to a method that still works.
    if (attempt.testsSuspect || !isSuspect()) {
      finding = null;
      suspicion.lower();
      if (suspicion.isGone()) {
        probes.reset();
      }
    }
  }

  private void wentBadly(Attempt<T> attempt, Symptom symptom, long now) {
    double ratio = Suspicion.likelihoodRatio(attempt.method.rateOf(symptom));
    suspicion.raise(ratio);
    if (suspicion.isConclusive()) {
      finding = new Finding(symptom, attempt.method, now - attempt.sentAt);
      probes.backOff(symptom, ratio, attempt.sentAt);
    }
  }
}
