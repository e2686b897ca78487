package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.Suspicion.Sign;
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
  private static final int CALLS_IN_A_TREND = 8;
  private static final int CALLS_IN_A_SHARE = 32;

  /** A backlog matters once it would take this share of the patience to finish. */
  private static final double AT_RISK = 0.6;

  /** When the calls in flight double, throughput that grows by less than this is flat. */
  private static final double FLAT = 1.25;

  /** And latency must grow by at least this. */
  private static final double SLOWER = 1.5;

  /** Demand must be this far above throughput, unless the calls have time to spare for a trial. */
  private static final double SURGE = 1.25;

  /** A method has collapsed if this share of its calls miss. */
  private static final double MOST = 0.75;

  /** Or if this share miss while hardly any are quick, as behind a first-come queue. */
  private static final double SOME = 0.1;

  private static final double HARDLY_ANY = 0.02;

  /**
   * Calls are taken to end in the order in which they came if no more than this share are quick.
   */
  private static final double FIRST_COME = 0.1;

  /** A trial sheds hits, so a collapse must be losing about as many calls as there are hits. */
  private static final double MISSES_A_HIT = 0.75;

  /** A limit is tried unless it promises clearly fewer answers than the hits alone. */
  private static final double CLEARLY_FEWER = 0.9;

  private static final long LEAST_PATIENCE = SECONDS.toNanos(1);
  private static final int LATENCIES_OF_PATIENCE = 16;

  /** The pause after a failed trial, in budgets, grows by this factor up to the longest. */
  private static final double PAUSE_GROWTH = 4;

  private static final int LONGEST_PAUSE = 64;

  /** A trial costs calls that would have succeeded, so the pause is this much longer if all do. */
  private static final double PAUSE_IF_ALL_SUCCEED = 32;

  /** The totals at the end of each recent round, oldest first. */
  private final List<Totals> rounds = new ArrayList<>();

  private final Usual usual = new Usual();
  private long budget;

  /** The throughput when a backlog last grew, which is the capacity then, or zero. */
  private double capacity;

  private long shortBudget;
  private double pause;
  private long pausedAt;
  private double arrivalRateAtTrial;
  private Sign signAtTrial = Sign.BACKLOG;

  /** Ends a round of the meter, and returns a suspicion if there is cause for one. */
  @Nullable Suspicion review(Meter meter, InFlight inFlight, long time) {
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
    // Shedding one priority's hits is a fair price for serving a higher one.
    boolean keepHits = !meter.prioritiesDiffer();
    Suspicion backlog = backlog(now, keepHits);
    Suspicion collapse =
        backlog != null && backlog.sign() == Sign.BACKLOG ? null : collapse(now, keepHits);
    return collapse != null ? collapse : backlog;
  }

  /** The limit is gone. If it did not help, the next trial has to wait, and longer each time. */
  void limitEnded(boolean helped, long now) {
    pause = helped ? 0 : Math.min(LONGEST_PAUSE, Math.max(1, pause) * PAUSE_GROWTH);
    pausedAt = now;
    rounds.clear();
    usual.skipStretch();
  }

  /**
   * Returns how long a call may take before that counts as trouble. It is the budget, unless that
   * is so generous that a backlog would starve other methods, or use up threads, long before it.
   */
  private long patience() {
    return Math.min(
        shortBudget, Math.max(LEAST_PATIENCE, (long) (LATENCIES_OF_PATIENCE * usual.latency())));
  }

  /** Looks at the last doubling of the calls in flight, beside the doubling before it. */
  private @Nullable Suspicion backlog(Totals now, boolean keepHits) {
    int half = lastRoundWithAtMost(now.inFlight() / 2, rounds.size() - 1);
    int quarter = lastRoundWithAtMost(now.inFlight() / 4, half - 1);
    Totals recent = now.since(rounds.get(half));
    Totals earlier = rounds.get(half).since(rounds.get(quarter));
    if (now.inFlight() < 2 * CALLS_IN_A_TREND || recent.ended() < CALLS_IN_A_TREND) {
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
    if (outrun
        && slower
        && flat
        && wait > AT_RISK * patience()
        && !isPaused(Sign.BACKLOG, recent)) {
      return suspect(Sign.BACKLOG, recent, wait, throughput, keepHits);
    }
    boolean slowed =
        usual.latency() == 0
            ? outrun
                && recent.meanLatency() > FLAT * earlier.meanLatency()
                && recent.throughput() < SLOWER * earlier.throughput()
            : hasSurged(recent) && recent.meanLatency() > SLOWER * usual.latency();
    return slowed ? suspect(Sign.SLOWED, recent, wait, throughput, keepHits) : null;
  }

  /** Looks at the calls of the last budget, or of longer if those are too few. */
  private @Nullable Suspicion collapse(Totals now, boolean keepHits) {
    if (now.missed() == rounds.get(Math.max(0, rounds.size() - 2)).missed()) {
      return null;
    }
    for (int round = rounds.size() - 1; round >= 0; round--) {
      Totals recent = now.since(rounds.get(round));
      if (recent.time() >= budget && recent.missed() + recent.answered() >= CALLS_IN_A_SHARE) {
        boolean queued = recent.quick() < HARDLY_ANY * recent.answered();
        boolean collapsed =
            recent.shareMissed() > (queued ? SOME : MOST)
                && recent.missed() > recent.hits() * MISSES_A_HIT;
        double latency = Math.max(recent.meanLatency(), now.inFlight() / recent.arrivalRate());
        double inTime = (double) recent.answered() / recent.time();
        boolean earnsATrial = collapsed && !isPaused(Sign.COLLAPSE, recent);
        boolean slowed =
            hasSurged(recent) && recent.shareMissed() > HARDLY_ANY && latency > budget / 2.0;
        return earnsATrial || slowed
            ? suspect(
                earnsATrial ? Sign.COLLAPSE : Sign.SLOWED,
                recent,
                Math.min((double) budget, latency),
                inTime,
                keepHits)
            : null;
      }
    }
    return null;
  }

  private @Nullable Suspicion suspect(
      Sign sign, Totals recent, double latency, double throughput, boolean keepHits) {
    double hitShare = Math.min(1, recent.hitShare());
    Suspicion suspicion =
        new Suspicion(
            sign,
            sign == Sign.BACKLOG || hasSurged(recent),
            1,
            recent.inFlight(),
            Math.max(1, latency * (1 - hitShare)),
            recent.meanLatency(),
            throughput,
            usual.throughput() * usual.latency(),
            keepHits ? hitShare : 0,
            recent.quick() <= FIRST_COME * recent.answered(),
            sign == Sign.COLLAPSE ? (double) recent.answered() / recent.arrived() : 0,
            budget,
            patience());
    // A limit sheds hits along with the other calls.
    double share =
        capacity == 0
            ? recent.shareEnded()
            : Math.min(recent.shareEnded(), capacity / recent.demand());
    if (suspicion.hasHits() && share < CLEARLY_FEWER * suspicion.survivors(hitShare)) {
      return null;
    }
    if (sign != Sign.SLOWED) {
      arrivalRateAtTrial = recent.arrivalRate();
      signAtTrial = suspicion.hasHits() ? Sign.COLLAPSE : sign;
    }
    return suspicion;
  }

  /**
   * A failed trial says nothing about twice the traffic or a graver sign, so those end the pause.
   */
  private boolean isPaused(Sign sign, Totals recent) {
    double budgets =
        pause
            * (1
                + PAUSE_IF_ALL_SUCCEED
                    * Math.min(1, (double) (recent.hits() + recent.answered()) / recent.arrived()));
    return pause > 0
        && sign.compareTo(signAtTrial) <= 0
        && rounds.get(rounds.size() - 1).time() - pausedAt < budgets * budget
        && recent.arrivalRate() < 2 * arrivalRateAtTrial;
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
