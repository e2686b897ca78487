package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.Ticket.Result;
import org.jspecify.annotations.Nullable;

/**
 * An adaptive limit, from its trial until it lets go. Not thread-safe.
 *
 * <p>It begins as a {@link Trial}, and stays only if the calls that it admits get quicker and
 * mostly succeed. A {@link KneeSearch} then moves it. It lets go when nobody has been shed for a
 * while, or when it turns out to answer fewer calls than no limit would.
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

  /** A trial admits this share of the calls in flight, or of those that can finish in time. */
  private static final double CUT = 0.5;

  /**
   * Several methods need a deeper cut, since the slowest of them fill more and more of the queue.
   */
  private static final double CUT_FOR_SEVERAL = 0.25;

  /** Latency this many times what the search expects means that conditions have changed. */
  private static final double CHANGED = 2;

  /** Latency above this share of the patience is too close to it for comfort. */
  private static final double SLOW = 0.25;

  /** A limit is taken to account for at least this share of its bottleneck's queue. */
  private static final double LEAST_SHARE = 0.3;

  /** A limit is kept in a near tie with the hits, since only it answers the other calls. */
  private static final double NEAR_TIE = 0.87;

  /** While the search still costs answers, it may fall this far short of them. */
  private static final double FAR_SHORT = 0.75;

  private static final int PATIENCES_TO_SETTLE = 16;

  /** A step down idles the bottleneck for a few dozen calls, so a short burst is spared it. */
  private static final int CALLS_BEFORE_LOWERING = 256;

  /** What a server is taken to have room for, if it has never been seen on a good day. */
  private static final int ROOM_OF_A_COLD_SERVER = 4;

  private static final int PROBES_A_BUDGET = 4;
  private static final int OTHERS_MEMORY = 64;

  /** The headroom for unlike calls, whose knee is hard to measure, as a share of the knee. */
  private static final double HEADROOM = 0.4;

  private static final long SHORTEST_CALM = SECONDS.toNanos(1);
  private static final long LONGEST_CALM = SECONDS.toNanos(5);

  private final Suspicion cause;
  private final int safeLimit;
  private final Hits hits;

  private Phase phase = Phase.TRIAL;
  private int min = 1;
  private int trialLimit;
  private Trial trial;
  private @Nullable KneeSearch search;

  private boolean missedTooMany;

  private long provenAt;
  private long lastLoss;
  private long lastStart;
  private long lastInTime;
  private long arrivals;

  /** A moving average of the calls in flight that are not under this limit. */
  private double others;

  AdaptiveLimit(Suspicion cause, long now) {
    this.cause = cause;

    safeLimit =
        cause.usualInFlight() == 0 ? ROOM_OF_A_COLD_SERVER : (int) Math.ceil(cause.usualInFlight());
    double cut = cause.methods() > 1 ? CUT_FOR_SEVERAL : CUT;
    double canFinish = cause.throughput() * cause.patience();
    trialLimit = (int) Math.min(cut * cause.inFlight(), Math.max(safeLimit, cut * canFinish));

    trial = new Trial(cause, now);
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
    return search == null && !trial.sample.isFull();
  }

  /** Returns how long a call would take as one of that many in flight. */
  double latencyAt(int inFlight) {
    return inFlight / Math.max(cause.throughput(), search == null ? 0 : search.throughput());
  }

  void arrived(int lowestLimit) {
    min = lowestLimit;
    arrivals++;
    if (search != null && !search.isSteppingDown()) {
      hits.arrived();
    }
  }

  void lost(long now) {
    lastLoss = now;
  }

  /** Returns the sample that a call starting now is a part of, if any. */
  @Nullable Sample started(int inFlight, boolean othersWait, long now) {
    lastStart = now;
    if (othersWait && inFlight < limit()) {
      return null; // The limit has just risen, and the bottleneck is not yet as full as it will be.
    }
    Sample sample = search == null ? trial.sample : search.sample();
    return sample.take(inFlight, now) ? sample : null;
  }

  /** Returns whether this ends a stall, so that the calls that still hang should be written off. */
  boolean ended(Result result, long latency, long now) {
    if (result == Result.MISSED || result == Result.NEVER_RAN) {
      return false;
    }
    if (result == Result.ANSWERED && search != null && !search.isSteppingDown()) {
      hits.answered(latency, search.latency());
    }
    lastInTime = now;
    if (phase != Phase.STALLED) {
      return false;
    }
    phase = Phase.TRIAL;
    trialLimit = 2 * safeLimit;

    trial = new Trial(cause, now);
    return true;
  }

  boolean isPastItsFirstSteps(long now) {
    return search != null && now - provenAt > cause.patience();
  }

  /** Returns the latency that was last measured. */
  double latency() {
    return search == null ? cause.latency() : search.latency();
  }

  boolean isAtKnee() {
    return search != null && search.isAtKnee();
  }

  boolean isInTrouble(long now) {
    return search == null
        || (!isAtKnee() && search.latency() > SLOW * cause.patience())
        || search.sample().meanTime(now) > CHANGED * search.expectedLatency();
  }

  /**
   * Brings the limit up to date.
   *
   * @param share its share of the calls in flight under all limits
   * @param otherCalls the calls in flight that are not under this limit
   */
  void review(WaitQueue queue, double share, int otherCalls, long now) {
    others += (otherCalls - others) / OTHERS_MEMORY;
    if (queue.size() == 0 && now - lastLoss > calm()) {
      phase = Phase.NOT_NEEDED;
    } else if (answersTooFew(now)) {
      phase = Phase.NO_HELP;
    } else if (phase != Phase.STALLED
        && now - lastInTime > cause.budget()
        && queue.size() > 0
        && hadItsChance(now)) {
      stall();
    } else if (phase == Phase.TRIAL) {
      judgeTrial(queue, now);
    } else if (search != null && search.sample().isComplete(now)) {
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
    switch (trial.judge(now)) {
      case NOT_YET -> {}
      case DOES_NOT_HELP -> phase = Phase.NO_HELP;
      case ALL_MISS -> stall();
      case HELPS -> {
        phase = Phase.PROVEN;
        provenAt = now;

        search = new KneeSearch(limit(), trial.sample, trialLimit > 2 * safeLimit, cause);
        search.advance(min, 1, 1, mayLower(queue), now);
      }
    }
  }

  private void advance(KneeSearch knee, WaitQueue queue, double share, long now) {
    Sample sample = knee.sample();
    double latency = sample.latency(now);

    boolean missedBefore = missedTooMany;
    missedTooMany = sample.shareMissed() > Trial.TOO_MANY_MISSES;

    if (sample.inTime() == 0) {
      stall();
    } else if (missedTooMany && missedBefore && latency > Trial.FELL * knee.latency()) {
      phase = Phase.NO_HELP;
    } else if (latency > CHANGED * knee.expectedLatency() && latency > SLOW * cause.patience()) {
      phase = Phase.NOT_NEEDED; // If there is still an overload, a new trial will show it.
    } else if (missedTooMany) {
      knee.halve(now);
    } else {
      knee.advance(min, share, headroom(latency), mayLower(queue), now);
    }
  }

  private boolean answersTooFew(long now) {
    long age = now - provenAt;
    boolean settled = age > PATIENCES_TO_SETTLE * cause.patience();
    return search != null
        && age > cause.patience()
        && hits.outnumberAnswers(settled ? NEAR_TIE : FAR_SHORT);
  }

  /**
   * Returns the factor by which to rest above the knee. Other calls that come and go at the same
   * bottleneck round its knee off, so that it takes more in flight to keep it busy.
   */
  private double headroom(double latency) {
    double wanted = (cause.methods() > 1 || cause.hasHits() ? HEADROOM : 0) + others / limit();
    return latency > SLOW * cause.patience() ? 1 : 1 + Math.min(1, wanted);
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

  private long calm() {
    return Math.max(SHORTEST_CALM, Math.min(2 * cause.budget(), LONGEST_CALM));
  }
}
