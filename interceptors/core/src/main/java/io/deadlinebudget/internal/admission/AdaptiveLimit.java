package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.Ticket.Result;
import org.jspecify.annotations.Nullable;

/**
 * An adaptive limit, from its trial until it lets go. Not thread-safe.
 *
 * <p>It begins as a trial, and stays only if the calls that it admits get quicker and mostly
 * succeed. A {@link KneeSearch} then moves it. It lets go when nobody has been shed for a while, or
 * when it turns out to answer fewer calls than no limit would.
 */
final class AdaptiveLimit {
  enum Phase {
    TRIAL,
    /** No call finishes in time, so a low limit costs nothing and lets any backlog drain. */
    STALLED,
    PROVEN,
    NOT_NEEDED,
    NO_HELP
  }

  /** A trial passes if latency falls to this share of what it was. */
  private static final double FELL = 0.8;

  /** If more of the admitted calls miss, the limit is too high, or is not the cure. */
  private static final double TOO_MANY_MISSES = 0.25;

  /** If it falls to this share, the limit helps even if many calls still miss. */
  private static final double FELL_FAR = 0.6;

  /** Latency this many times what the search expects means that conditions have changed. */
  private static final double CHANGED = 2;

  /** A limit is taken to account for at least this share of its bottleneck's queue. */
  private static final double LEAST_SHARE = 0.3;

  private static final int CALLS_A_TRIAL = 20;
  private static final double MOST_HITS = 0.7;
  private static final int PATIENCES_A_TRIAL_WITH_HITS = 4;
  private static final int PATIENCES_TO_SETTLE = 8;

  /** A step down idles the bottleneck for a few dozen calls, so a short burst is spared it. */
  private static final int CALLS_BEFORE_LOWERING = 256;

  /** What a server is taken to have room for, if it has never been seen on a good day. */
  private static final int ROOM_OF_A_COLD_SERVER = 4;

  private static final int PROBES_A_BUDGET = 4;
  private static final int PATIENCES_A_SAMPLE = 2;

  private static final long SHORTEST_CALM = SECONDS.toNanos(1);
  private static final long LONGEST_CALM = SECONDS.toNanos(5);

  private final Suspicion cause;
  private final int safeLimit;
  private Phase phase = Phase.TRIAL;
  private int min = 1;
  private int trialLimit;
  private Sample trial;
  private @Nullable KneeSearch search;

  private boolean missedTooMany;
  private long trialStart;
  private long lastLoss;
  private long lastStart;
  private long lastInTime;
  private long arrivals;

  private final Hits hits;

  AdaptiveLimit(Suspicion cause, long now) {
    this.cause = cause;
    safeLimit =
        cause.usualInFlight() == 0 ? ROOM_OF_A_COLD_SERVER : (int) Math.ceil(cause.usualInFlight());
    double finishInHalfTheTime = cause.throughput() * cause.patience() / 2;
    trialLimit = (int) Math.min(cause.inFlight() / 2.0, Math.max(safeLimit, finishInHalfTheTime));
    trialStart = now;
    trial = newTrial();
    lastLoss = now;
    lastStart = now;
    lastInTime = now;
    hits = new Hits(cause);
  }

  Phase phase() {
    return phase;
  }

  int limit() {
    return Math.max(min, search == null ? trialLimit : search.limit());
  }

  /** In a stall, hung calls may never return their permits, so now and then a probe goes past. */
  boolean hasRoom(int inFlight, long now) {
    return inFlight < limit()
        || (phase == Phase.STALLED && now - lastStart > cause.budget() / PROBES_A_BUDGET);
  }

  /** A trial is judged on calls that have their whole budget, so that a miss means something. */
  boolean wantsNewest() {
    return search == null && !trial.isFull();
  }

  /** Returns how long a call would take as one of that many in flight. */
  double latencyAt(int inFlight) {
    return inFlight / Math.max(cause.throughput(), search == null ? 0 : search.throughput());
  }

  void arrived(int lowestLimit) {
    min = lowestLimit;
    arrivals++;
    if (search != null && hasHadTimeToSettle(lastStart)) {
      hits.arrived();
    }
  }

  void lost(long now) {
    lastLoss = now;
  }

  /** Returns the sample that a call starting now is a part of, if any. */
  @Nullable Sample started(int inFlight, long now) {
    lastStart = now;
    Sample sample = search == null ? trial : search.sample();
    return sample.take(inFlight, now) ? sample : null;
  }

  /** Returns whether this ends a stall, so that the calls that still hang should be written off. */
  boolean ended(Result result, long latency, long now) {
    if (result == Result.MISSED || result == Result.NEVER_RAN) {
      return false;
    }
    if (result == Result.ANSWERED && search != null && hasHadTimeToSettle(now)) {
      hits.answered(latency, search.latency());
    }
    lastInTime = now;
    if (phase != Phase.STALLED) {
      return false;
    }
    phase = Phase.TRIAL;
    trialLimit = 2 * safeLimit;
    trialStart = now;
    trial = newTrial();
    return true;
  }

  boolean isAtKnee() {
    return search != null && search.isAtKnee();
  }

  boolean isInTrouble(long now) {
    return search == null
        || (!isAtKnee() && search.latency() > cause.patience() / 4.0)
        || search.sample().meanTime(now) > CHANGED * search.expectedLatency();
  }

  /** Brings the limit up to date. */
  void review(WaitQueue queue, double share, long now) {
    if (queue.size() == 0 && now - lastLoss > calm()) {
      phase = Phase.NOT_NEEDED;
    } else if (hits.outnumberAnswers()) {
      phase = Phase.NO_HELP;
    } else if (phase != Phase.STALLED
        && now - lastInTime > cause.budget()
        && queue.size() > 0
        && hadItsChance(now)) {
      stall();
    } else if (phase == Phase.TRIAL) {
      judgeTrial(queue, now);
    } else if (search != null && search.sample().isComplete()) {
      advance(search, queue, Math.max(LEAST_SHARE, share), now);
    }
  }

  /** Calls that have just started, after the backlog has drained, may yet finish in time. */
  private boolean hadItsChance(long now) {
    return search != null
        || now - lastStart > cause.budget() / 2
        || now - lastInTime > 2 * cause.budget();
  }

  private void judgeTrial(WaitQueue queue, long now) {
    boolean fell = trial.leastLatency(now) < FELL * cause.latency();
    boolean fellFar = trial.leastLatency(now) < FELL_FAR * cause.latency();
    boolean costly =
        cause.hasHits() && now - trialStart > PATIENCES_A_TRIAL_WITH_HITS * cause.patience();
    if (costly
        || ((!fell || (!fellFar && trial.leastShareMissed() > TOO_MANY_MISSES))
            && trial.inTime() > 0)) {
      phase = Phase.NO_HELP;
    } else if (!trial.isComplete()) {
      return;
    } else if (trial.inTime() == 0) {
      stall();
    } else if (!fellFar && trial.latency(now) > FELL * cause.latency()) {
      phase = Phase.NO_HELP;
    } else {
      phase = Phase.PROVEN;
      search =
          new KneeSearch(
              limit(),
              trial,
              trialLimit > 2 * safeLimit,
              Math.max(SHORTEST_CALM, PATIENCES_A_SAMPLE * cause.patience()));

      search.advance(min, 1, mayLower(queue), now);
    }
  }

  private void advance(KneeSearch knee, WaitQueue queue, double share, long now) {
    Sample sample = knee.sample();
    double latency = sample.latency(now);

    boolean missedBefore = missedTooMany;
    missedTooMany = sample.shareMissed() > TOO_MANY_MISSES;

    if (sample.inTime() == 0) {
      stall();
    } else if (missedTooMany && missedBefore && latency > FELL * knee.latency()) {
      phase = Phase.NO_HELP;
    } else if (latency > CHANGED * knee.expectedLatency() && latency > cause.patience() / 4.0) {
      phase = Phase.NOT_NEEDED;
    } else if (missedTooMany) {
      knee.halve(now);
    } else {
      knee.advance(min, share, mayLower(queue), now);
    }
  }

  private boolean hasHadTimeToSettle(long now) {
    return isAtKnee() || now - trialStart > PATIENCES_TO_SETTLE * cause.patience();
  }

  private boolean mayLower(WaitQueue queue) {
    return arrivals > CALLS_BEFORE_LOWERING && queue.isOutrun();
  }

  /** A stall would shed the hits, which are then all that there is to lose. */
  private void stall() {
    trialLimit = Math.min(limit(), safeLimit);
    search = null;
    phase = cause.hasHits() ? Phase.NO_HELP : Phase.STALLED;
  }

  /** Hits show nothing of the bottleneck, so they do not count towards the size. */
  private Sample newTrial() {
    return new Sample(
        (int) (CALLS_A_TRIAL / Math.pow(1 - Math.min(MOST_HITS, cause.hitShare()), 2)),
        cause.patience());
  }

  private long calm() {
    return Math.max(SHORTEST_CALM, Math.min(2 * cause.budget(), LONGEST_CALM));
  }
}
