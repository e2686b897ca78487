package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.AdaptiveLimit.Phase;
import io.deadlinebudget.internal.admission.Suspicion.Sign;
import io.deadlinebudget.policy.Priority;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Says when a method that has no limit looks overloaded enough to try one. Not thread-safe.
 *
 * <p>Latency that rises is no evidence, because a dependency may have slowed for reasons of its
 * own. There are two signs: a backlog that grows while throughput does not, which shows before any
 * deadline is missed, and a collapse, in which deadlines are being missed already.
 */
final class Detector {

  private static final int ROUNDS_KEPT = 96;
  private static final int ROUNDS_IN_A_LATENCY = 4;
  private static final int CALLS_IN_A_TREND = 8;
  private static final int CALLS_IN_A_SHARE = 32;

  /** A backlog matters once it would take this share of the patience to finish. */
  private static final double AT_RISK = 0.6;

  /** When the calls in flight double, throughput that grows by less than this is flat. */
  private static final double FLAT = 1.25;

  /** And latency must grow by at least this. */
  private static final double SLOWER = 1.5;

  /** Throughput that falls to this share of what it was shows a slowdown, and not a backlog. */
  private static final double FELL = 0.6;

  /** Demand has surged if it is this far above throughput. */
  private static final double SURGE = 1.25;

  /** A milder surge often passes without a miss, so it earns no trial until there are some. */
  private static final double STEEP_SURGE = 1.6;

  /** A backlog of more patiences than this takes so long to drain that the waiters would expire. */
  private static final int TOO_LATE = 4;

  /** Demand this many times the usual is a flood. */
  private static final double FLOOD = 3;

  /** A method has collapsed if this share of its calls miss in a surge, or nearly all without. */
  private static final double MOST = 0.75;

  private static final double NEARLY_ALL = 0.9;

  /** Or if half miss and the rest only just make it, as behind a first-come queue. */
  private static final double HALF = 0.5;

  private static final double ONLY_JUST = 0.95;
  private static final double HARDLY_ANY = 0.02;

  /** With fewer calls in flight there is nothing to limit. */
  private static final int FEWEST_IN_FLIGHT = 6;

  /**
   * Calls are taken to end in the order in which they came if no more than this share are quick.
   */
  private static final double FIRST_COME = 0.1;

  /** A trial sheds hits, so a collapse must be losing about as many calls as there are hits. */
  private static final double MISSES_A_HIT = 0.75;

  private static final long LEAST_PATIENCE = SECONDS.toNanos(1);
  private static final int LATENCIES_OF_PATIENCE = 16;

  /** The totals at the end of each recent round, oldest first. */
  private final List<Totals> rounds = new ArrayList<>();

  private final Usual usual = new Usual();
  private final Pause pause = new Pause();
  private long budget;

  /** The throughput when a backlog last grew, which is the capacity then, or zero. */
  private double capacity;

  private long shortBudget;
  private long budgetAbove = Priorities.NONE;
  private double latency;

  /** Whether its calls have a priority below normal, while a higher one calls too. */
  private boolean yields;

  /** The highest throughput that its last limit saw. */
  private double throughputUnderLimit;

  /** Whether a limit may have cost it answers, so that only missed deadlines earn the next. */
  private boolean mayOutlastOthers;

  private double answeredShare = 1;

  /** Ends a round of the meter, and returns a suspicion if there is cause for one. */
  @Nullable Suspicion review(
      Meter meter, InFlight inFlight, Priority priority, long budgetAbove, long time) {
    this.budgetAbove = budgetAbove;
    yields = isOutranked() && priority.compareTo(Priority.NORMAL) > 0;
    long latestBudget = meter.takeMeanBudget();
    long latestShort = Math.max(latestBudget / 8, Math.min(latestBudget, meter.takeShortBudget()));
    shortBudget = budget == 0 ? latestShort : (3 * shortBudget + latestShort) / 4;
    budget = budget == 0 ? latestBudget : (3 * budget + latestBudget) / 4;
    Totals now = meter.endRound(inFlight, budget, patience(), time);
    if (rounds.size() == ROUNDS_KEPT) {
      rounds.remove(0);
    }
    rounds.add(now);
    usual.learn(now, patience());
    Totals latest = now.since(rounds.get(Math.max(0, rounds.size() - ROUNDS_IN_A_LATENCY)));
    latency = latest.ended() > 0 ? latest.meanLatency() : latency;
    Suspicion backlog = mayOutlastOthers ? null : backlog(now);
    Suspicion collapse = backlog != null && backlog.sign() == Sign.BACKLOG ? null : collapse(now);
    return collapse != null ? collapse : backlog;
  }

  long budget() {
    return budget;
  }

  /** Returns whether a higher priority calls too. Shedding hits is a fair price for serving it. */
  boolean isOutranked() {
    return budgetAbove != Priorities.NONE;
  }

  /** Returns the latency of a good day, or zero if there has not been one. */
  double usualLatency() {
    return usual.latency();
  }

  /** Returns the latency of the latest calls, other than hits. */
  double latency() {
    return latency;
  }

  /** The limit is gone. If it did not help, the next trial has to wait, and longer each time. */
  void limitEnded(Phase reason, double throughput, long now) {
    throughputUnderLimit = throughput;
    mayOutlastOthers |= reason == Phase.IN_DOUBT;
    pause.limitEnded(reason == Phase.NO_HELP, now);
    rounds.clear();
    usual.skipStretch();
  }

  /**
   * Returns how long a call may take before that counts as trouble. It is the budget, unless that
   * is so generous that a backlog would starve other methods, or use up threads, long before it.
   */
  private long patience() {
    return Math.min(
        Math.min(shortBudget, Math.max(budgetAbove, (long) (2 * usual.latency()))),
        Math.max(LEAST_PATIENCE, (long) (LATENCIES_OF_PATIENCE * usual.latency())));
  }

  /** Looks at the last doubling of the calls in flight, beside the doubling before it. */
  private @Nullable Suspicion backlog(Totals now) {
    int half = lastRoundWithAtMost(now.inFlight() / 2, rounds.size() - 1);
    int quarter = lastRoundWithAtMost(now.inFlight() / 4, half - 1);
    Totals recent = now.since(rounds.get(half));
    Totals earlier = rounds.get(half).since(rounds.get(quarter));
    if (now.inFlight() < 2 * CALLS_IN_A_TREND) {
      return null;
    }
    double known = knownThroughput(now);
    if (threatensAHigherPriority(recent, known) && !isPaused(Sign.BACKLOG, recent)) {
      return suspect(Sign.BACKLOG, recent, now.inFlight() / known, known);
    }
    if (recent.ended() < CALLS_IN_A_TREND) {
      return null;
    }
    double throughput = Math.max(recent.throughput(), usual.throughput());
    double wait = now.inFlight() / throughput;
    boolean timeToSpare = wait < budget / 4.0;
    boolean outrun = recent.demand() > throughput * (timeToSpare ? 1 + HARDLY_ANY : SURGE);
    boolean slower =
        recent.meanLatency() > SLOWER * Math.max(earlier.meanLatency(), usual.latency());
    boolean flat =
        earlier.ended() >= CALLS_IN_A_TREND / 2
            && recent.throughput() < FLAT * earlier.throughput();
    capacity = outrun && slower && recent.missed() == 0 ? throughput : capacity;
    boolean fell = recent.throughput() < FELL * Math.max(earlier.throughput(), usual.throughput());
    if (outrun
        && slower
        && flat
        && (timeToSpare || !fell)
        && isWorthATrial(recent, throughput, timeToSpare)
        && !isPaused(Sign.BACKLOG, recent)) {
      return suspect(Sign.BACKLOG, recent, wait, throughput);
    }
    boolean slowed =
        usual.latency() == 0
            ? outrun
            : hasSurged(recent)
                && recent.meanLatency() > SLOWER * usual.latency()
                && recent.meanLatency() > FLAT * earlier.meanLatency();
    return slowed ? suspect(Sign.SLOWED, recent, wait, throughput) : null;
  }

  /** Nobody has missed a deadline yet, so a trial needs a backlog that clearly soon will. */
  private boolean isWorthATrial(Totals recent, double throughput, boolean timeToSpare) {
    double wait = recent.inFlight() / throughput;
    if (isOutranked()) {
      return wait > AT_RISK * patience();
    }
    boolean hits = recent.hitShare() > Suspicion.FEW_HITS;
    boolean waitingIsFree = timeToSpare && !hits && isFirstCome(recent);
    return wait > AT_RISK * (hits ? shortBudget : patience())
        && wait < TOO_LATE * (double) patience()
        && (waitingIsFree || recent.demand() > STEEP_SURGE * throughput);
  }

  /**
   * A flood can queue up a whole budget's work before any call has shown it. So where a higher
   * priority would wait behind it, the method gets no more than it is known to finish in time.
   */
  private boolean threatensAHigherPriority(Totals recent, double known) {
    double most = Math.max(known, throughputUnderLimit);
    double calmLatency = usual.latency() > 0 ? usual.latency() : latency;
    return yields
        && known > 0
        && recent.demand() > FLOOD * most
        && recent.inFlight() > most * Math.max(FLOOD * calmLatency, AT_RISK * patience());
  }

  /** Returns the usual throughput, or on a young server all that has been seen, or else zero. */
  private double knownThroughput(Totals now) {
    Totals all = now.since(rounds.get(0));
    return usual.throughput() > 0 || all.ended() < CALLS_IN_A_TREND
        ? usual.throughput()
        : all.throughput();
  }

  /** Looks at the calls of the last budget, or of longer if those are too few. */
  private @Nullable Suspicion collapse(Totals now) {
    if (now.inFlight() < FEWEST_IN_FLIGHT
        || now.missed() == rounds.get(Math.max(0, rounds.size() - 2)).missed()) {
      return null;
    }
    for (int round = rounds.size() - 1; round >= 0; round--) {
      Totals recent = now.since(rounds.get(round));
      if (recent.time() >= budget && recent.missed() + recent.answered() >= CALLS_IN_A_SHARE) {
        boolean collapsed = hasCollapsed(recent);
        double latency = Math.max(recent.meanLatency(), now.inFlight() / recent.arrivalRate());
        double inTime = (double) recent.answered() / recent.time();
        answeredShare =
            collapsed
                ? Math.min(MOST, (double) recent.answered() / recent.arrived())
                : answeredShare;
        boolean earnsATrial = collapsed && !isPaused(Sign.COLLAPSE, recent);
        mayOutlastOthers &= !earnsATrial;
        boolean slowed =
            !mayOutlastOthers
                && hasSurged(recent)
                && recent.shareMissed() > HARDLY_ANY
                && latency > budget / 2.0;
        return earnsATrial || slowed
            ? suspect(
                earnsATrial ? Sign.COLLAPSE : Sign.SLOWED,
                recent,
                Math.min((double) budget, latency),
                inTime)
            : null;
      }
    }
    return null;
  }

  /** A dependency that is merely slow makes calls miss too, but some of its answers are quick. */
  private boolean hasCollapsed(Totals recent) {
    boolean queued =
        recent.quick() < HARDLY_ANY * recent.answered()
            && recent.meanLatency() > ONLY_JUST * budget;
    return recent.shareMissed() > (queued ? HALF : hasSurged(recent) ? MOST : NEARLY_ALL)
        && recent.missed() > recent.hits() * MISSES_A_HIT;
  }

  private @Nullable Suspicion suspect(Sign sign, Totals recent, double latency, double throughput) {
    double hitShare = Math.min(1, recent.hitShare());
    Suspicion suspicion =
        new Suspicion(
            sign,
            sign == Sign.BACKLOG || hasSurged(recent),
            1,
            recent.inFlight(),
            Math.max(1, latency * (1 - hitShare)),
            throughput,
            usual.throughput() * usual.latency(),
            isOutranked() ? 0 : hitShare,
            isFirstCome(recent),
            answeredShare,
            recent.arrivalRate(),
            budget,
            patience());
    // A limit sheds hits along with the other calls, and without a surge it may save no others.
    double share =
        capacity == 0
            ? recent.shareEnded()
            : Math.min(recent.shareEnded(), capacity / recent.demand());
    if (suspicion.hasHits()
        && (!suspicion.surged()
            || share < suspicion.worthOfAHit() * suspicion.survivors(hitShare))) {
      return null;
    }
    if (sign != Sign.SLOWED) {
      pause.trialBegins(suspicion.hasHits() ? Sign.COLLAPSE : sign, recent.arrivalRate());
    }
    return suspicion;
  }

  private boolean isPaused(Sign sign, Totals recent) {
    return pause.holds(sign, recent, budget, rounds.get(rounds.size() - 1).time());
  }

  private static boolean isFirstCome(Totals recent) {
    return recent.quick() <= FIRST_COME * recent.answered();
  }

  private boolean hasSurged(Totals recent) {
    return recent.demand() > SURGE * usual.throughput();
  }

  private int lastRoundWithAtMost(int inFlight, int from) {
    int round = Math.max(0, from);
    while (round > 0 && rounds.get(round).inFlight() > inFlight) {
      round--;
    }
    return round;
  }
}
