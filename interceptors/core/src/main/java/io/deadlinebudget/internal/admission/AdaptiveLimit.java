package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.Ticket.Result;
import org.jspecify.annotations.Nullable;

/**
 * An adaptive limit, from its trial until it lets go. Not thread-safe.
 *
 * <p>It begins as a {@link Trial}, and stays only if the calls that it admits get quicker and
 * mostly succeed. A {@link KneeSearch} then moves it, and a {@link Floor} keeps it from going
 * needlessly low. It lets go when nobody has been shed for a while, when it turns out to answer
 * fewer calls than no limit would ({@link Regret}), or when its own calls keep missing ({@link
 * Doubts}).
 */
final class AdaptiveLimit {
  enum Phase {
    TRIAL,
    /** No call finishes in time, so a low limit costs nothing and lets any backlog drain. */
    STALLED,
    PROVEN,
    NOT_NEEDED,
    NO_HELP,
    /** It has probably cost answers, which only a time with no limit can show. */
    IN_DOUBT
  }

  /** What the end of a call shows about the calls before it. */
  record Turn(boolean endsStall, boolean expectsUsualTimes) {
    static final Turn NONE = new Turn(false, false);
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

  /** A step down idles the bottleneck for a few dozen calls, so a short burst is spared it. */
  private static final int CALLS_BEFORE_LOWERING = 256;

  /** What a server is taken to have room for, if it has never been seen on a good day. */
  private static final int ROOM_OF_A_COLD_SERVER = 4;

  /** And what it has room for otherwise, as a multiple of the calls in flight on a good day. */
  private static final double ROOM_OF_A_WARM_SERVER = 1.5;

  /** Finding the knee costs dozens of answers. That is little at this rate, or after this many. */
  private static final double BUSY = 250.0 / SECONDS.toNanos(1);

  private static final int MANY_SERVED = 4096;

  /**
   * A backlog that has not drained in this many times its estimate was of slow calls, not a queue.
   */
  private static final int LONGEST_DRAIN = 3;

  /** A limit that was sized with no surge gives way if this many times as many calls come. */
  private static final double SURGE = 1.5;

  private static final int CHANCE_ARRIVALS = 8;

  /** A trial's limit is low, so finishing this share of the arrivals under it is keeping up. */
  private static final double KEEPING_UP = 0.8;

  private static final int PROBES_A_BUDGET = 4;
  private static final int OTHERS_MEMORY = 64;

  private static final long LONGEST_SILENCE = SECONDS.toNanos(30);
  private static final long SHORTEST_CALM = SECONDS.toNanos(1);
  private static final long LONGEST_CALM = SECONDS.toNanos(5);

  private final Suspicion cause;
  private final int safeLimit;
  private final Regret regret;
  private final Doubts doubts;
  private final Floor floor;
  private final long start;

  private Phase phase = Phase.TRIAL;
  private int min = 1;
  private int trialLimit;
  private Trial trial;
  private @Nullable KneeSearch search;

  private boolean hasLost;
  private boolean hasKnownCapacity;
  private boolean missedTooMany;
  private boolean backlogMayLinger;
  private boolean hasAnswered;

  /**
   * A collapse with no surge is usually a pause of the dependency. So from the first answer on, the
   * server is taken to be as quick as usual, and the oldest waiters are still worth starting.
   */
  private boolean expectsUsualTimes;

  private long lastLoss;
  private long lastStart;
  private long lastInTime;
  private long arrivals;
  private long served;

  /** A moving average of the calls in flight that are not under this limit. */
  private double others;

  AdaptiveLimit(Suspicion cause, long shortestBudget, long now) {
    floor = new Floor(Math.min(cause.patience(), shortestBudget));
    this.cause = cause;

    safeLimit =
        cause.usualInFlight() == 0
            ? ROOM_OF_A_COLD_SERVER
            : (int) Math.ceil(ROOM_OF_A_WARM_SERVER * cause.usualInFlight());
    double cut = cause.methods() > 1 ? CUT_FOR_SEVERAL : CUT;
    double canFinish = cause.throughput() * cause.patience();
    trialLimit = (int) Math.min(cut * cause.inFlight(), Math.max(safeLimit, cut * canFinish));

    trial = new Trial(cause, now);
    lastLoss = now;
    lastStart = now;
    lastInTime = now;
    regret = new Regret(cause);
    doubts = new Doubts(cause.budget(), now);
    start = now;
    if (cause.sign() == Suspicion.Sign.COLLAPSE && !cause.hasHits()) {
      floor.recover();
    }
  }

  Phase phase() {
    return phase;
  }

  int limit() {
    return Math.max(Math.max(min, floor.calls()), search == null ? trialLimit : search.limit());
  }

  /** In a stall, hung calls may never return their permits, so now and then a probe goes past. */
  boolean hasRoom(int inFlight, long now) {
    return inFlight < limit()
        || (phase == Phase.STALLED && now - lastStart > silence() / PROBES_A_BUDGET);
  }

  /** A trial is judged on calls that have their whole budget, so that a miss means something. */
  boolean wantsNewest() {
    return search == null
        && (phase == Phase.STALLED || (!expectsUsualTimes && !trial.sample.isFull()));
  }

  /** Returns the most calls that are known to finish in a nanosecond. */
  double throughput() {
    return Math.max(cause.throughput(), search == null ? 0 : search.throughput());
  }

  /** Returns whether a higher limit has been seen to finish no more calls. */
  boolean knowsCapacity() {
    return search != null && search.hasSeenCapacity();
  }

  void arrived(int lowestLimit) {
    min = lowestLimit;
    arrivals++;
    regret.arrived();
  }

  void lost(long now) {
    hasLost = true;
    lastLoss = now;
    regret.refused();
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

  Turn ended(Ticket ticket, Result result, int waiting, long now) {
    if (ticket.since - start >= 0 && (result == Result.MISSED || result == Result.ANSWERED)) {
      learn(ticket, result, waiting, now);
    }
    if (result == Result.MISSED || result == Result.NEVER_RAN) {
      return Turn.NONE;
    }
    lastInTime = now;
    boolean stalled = phase == Phase.STALLED;
    boolean endsPause = !hasAnswered && search == null && cause.mayBeAPause();
    hasAnswered = true;
    if (!stalled && !endsPause) {
      return Turn.NONE;
    }
    expectsUsualTimes = endsPause;
    phase = Phase.TRIAL;
    trialLimit = safeLimit;
    backlogMayLinger = true;
    floor.recover();
    trial = new Trial(cause, now);
    return new Turn(stalled, endsPause);
  }

  private void learn(Ticket call, Result result, int waiting, long now) {
    long latency = now - call.since;
    boolean hit = cause.hasHits() && latency < Meter.HIT * latency();
    served++;
    // An answer in a lull between surges would have come with no limit too.
    if (result == Result.MISSED || !hasLost || now - lastLoss < cause.patience() / 4) {
      regret.ended(result == Result.ANSWERED, waiting);
    }
    if (search == null) {
      regret.learnFromTrial(result == Result.ANSWERED);
    } else {
      regret.learnCost((double) latency / limit(), search.latenciesVary() && cause.methods() == 1);
    }
    if (!hit && search == null) {
      doubts.endedOnTrial(call, result, now);
    } else if (!hit) {
      doubts.endedAfterProof(call, result);
    }
    if (mayRestOnTheKnee()) {
      floor.clear();
    } else if (!hit) {
      floor.ended(
          result == Result.MISSED ? call.budget : latency, call.budget, limit(), waiting > 0);
    }
  }

  /** Other calls that come and go at the same bottleneck would blur its knee. */
  private boolean mayRestOnTheKnee() {
    return search != null
        && search.isPrecise()
        && (served > MANY_SERVED || search.throughput() > BUSY)
        && others < search.limit() / 2.0;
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
   * @param otherCalls the calls in flight that are not under this limit
   */
  void review(WaitQueue queue, int otherCalls, long now) {
    others += (otherCalls - others) / OTHERS_MEMORY;
    hasKnownCapacity |= knowsCapacity();
    doubts.review(search != null && queue.size() > 0, now);
    if (queue.size() == 0 && now - lastLoss > calm()) {
      // If it lost calls and never found a bottleneck, the trouble may have passed by itself.
      phase = hasLost && !hasKnownCapacity ? Phase.NO_HELP : Phase.NOT_NEEDED;
    } else if (doubts.areTooGreat() || failsToDrain(now)) {
      phase = Phase.NO_HELP;
    } else if (isOutgrown(queue)) {
      phase = Phase.NOT_NEEDED;
    } else if (regret.isTooGreat()) {
      phase = cause.sign() == Suspicion.Sign.COLLAPSE ? Phase.NO_HELP : Phase.IN_DOUBT;
    } else if (phase != Phase.STALLED
        && now - lastInTime > silence()
        && queue.size() > 0
        && hadItsChance(now)) {
      stall();
    } else if (phase == Phase.TRIAL) {
      judgeTrial(queue, now);
    } else if (search != null && search.sample().isComplete(now)) {
      advance(search, queue, now);
    }
  }

  /** With short budgets, a stall ends such a wait first. */
  private boolean failsToDrain(long now) {
    return served == 0
        && cause.sign() == Suspicion.Sign.BACKLOG
        && SLOW * (double) cause.budget() > cause.patience()
        && now - start > LONGEST_DRAIN * Math.max(cause.latency(), (double) cause.patience());
  }

  /** A waiter stays for one budget at most, so a longer queue than this means more arrivals. */
  private boolean isOutgrown(WaitQueue queue) {
    return search == null
        && !cause.surged()
        && queue.size() > CHANCE_ARRIVALS + SURGE * cause.arrivalRate() * (double) cause.budget();
  }

  /** Calls that have just started, after the backlog has drained, may yet finish in time. */
  private boolean hadItsChance(long now) {
    return search != null || now - lastStart > silence() / 2 || now - lastInTime > 2 * silence();
  }

  /** Returns how long without an answer is a stall. Calls with no deadline must not freeze it. */
  private long silence() {
    return Math.min(cause.budget(), LONGEST_SILENCE);
  }

  private void judgeTrial(WaitQueue queue, long now) {
    switch (trial.judge(now)) {
      case NOT_YET -> {}
      case DOES_NOT_HELP -> {
        // The first trial after a stall may have run behind the last of the backlog.
        phase = backlogMayLinger ? Phase.TRIAL : Phase.NO_HELP;
        backlogMayLinger = false;
        trial = new Trial(cause, now);
      }
      case ALL_MISS -> stall();
      case HELPS -> {
        double throughput = trial.sample.inFlight() / trial.sample.latency(now);
        if (expectsUsualTimes && throughput > KEEPING_UP * cause.arrivalRate()) {
          phase = Phase.NOT_NEEDED;
        } else {
          beginSearch(queue, now);
        }
      }
    }
  }

  private void beginSearch(WaitQueue queue, long now) {
    phase = Phase.PROVEN;
    doubts.proven();
    search =
        new KneeSearch(
            limit(),
            trial.sample,
            trialLimit > 2 * Math.max(cause.usualInFlight(), safeLimit / ROOM_OF_A_WARM_SERVER),
            cause);
    search.advance(min, mayLower(queue), now);
  }

  private void advance(KneeSearch knee, WaitQueue queue, long now) {
    Sample sample = knee.sample();
    double latency = sample.latency(now);

    boolean missedBefore = missedTooMany;
    missedTooMany = sample.shareMissed() > Trial.TOO_MANY_MISSES;

    if (sample.inTime() == 0) {
      stall();
    } else if (missedTooMany && missedBefore && latency > Trial.FELL * knee.latency()) {
      phase = Phase.NO_HELP;

    } else if (others > limit() && latency > Math.max((double) cause.patience(), knee.latency())) {
      phase = Phase.IN_DOUBT; // Methods with no limit take whatever room this one gives up.
    } else if (missedTooMany) {
      knee.halve(now);
    } else {
      knee.advance(min, mayLower(queue), now);
    }
  }

  private boolean mayLower(WaitQueue queue) {
    return arrivals > CALLS_BEFORE_LOWERING && queue.isOutrun();
  }

  /** A stall would shed the hits, which are then all that there is to lose. */
  private void stall() {
    if (search != null) {
      doubts.stalledAfterProof();
    }
    trialLimit = Math.min(limit(), safeLimit);
    search = null;
    floor.clear();
    phase = cause.hasHits() ? Phase.NO_HELP : Phase.STALLED;
  }

  private long calm() {
    return Math.max(SHORTEST_CALM, Math.min(2 * cause.budget(), LONGEST_CALM));
  }
}
