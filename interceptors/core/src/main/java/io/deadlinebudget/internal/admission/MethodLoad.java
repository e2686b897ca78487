package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.AdaptiveLimit.Phase;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.stats.Latencies;
import io.deadlinebudget.policy.Priority;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What admission has learned about one method or route, and its adaptive limit if it has one. Keep
 * it for as long as the service runs, since it outlasts a change of settings.
 *
 * <p>Any thread may use the meter and read the volatile fields. The limiter's lock guards the rest.
 */
public final class MethodLoad {
  /** The shortest that {@link #lease} is. */
  public static final long SHORTEST_LEASE = MILLISECONDS.toNanos(25);

  /** A longer budget, or none, counts as this much. */
  static final long LONGEST_BUDGET = SECONDS.toNanos(3600);

  static final long LONGEST_LEASE = SECONDS.toNanos(1);
  private static final int SAMPLES = 64;
  private static final int FEWEST_SAMPLES = 16;
  private static final long SAMPLE_LIFETIME = SECONDS.toNanos(30);

  /** A miss is held against the limit only if the call started with this share of its budget. */
  static final double FAIR_CHANCE = 0.45;

  private static final double QUICK = 0.1;
  private static final double SLOW = 0.95;
  private static final double SLOW_OVER_MEAN = 2;

  final Meter meter = new Meter();

  final Forecast forecast = new Forecast();
  volatile InFlight inFlight = new InFlight();
  volatile @Nullable Bottleneck bottleneck;

  /** In observe-only mode, why the method would have a limit. */
  volatile @Nullable Suspicion observedOverload;

  private final Detector detector = new Detector();
  private final Latencies serviceTimes = new Latencies(SAMPLES, FEWEST_SAMPLES, SAMPLE_LIFETIME);
  private @Nullable Member member;
  private long suspectedAt;

  private long recorded;
  private double meanCall;
  private volatile long quickCall;
  private volatile long slowCall;

  /** Returns how long a permit is kept for a call that shows no sign of using it. */
  public long lease() {
    return Math.max(SHORTEST_LEASE, Math.min(LONGEST_LEASE, 2 * slowCall));
  }

  /** Returns the service time that nine calls in ten exceed, or zero if it is not known. */
  public long quickCall() {
    return quickCall;
  }

  /** Returns the service time that few calls exceed, or zero if it is not known. */
  long slowCall() {
    return slowCall;
  }

  /** Returns how many service times it has recorded since it came under its limit. */
  long timedCalls() {
    return recorded;
  }

  double meanCall() {
    return meanCall;
  }

  /** Returns whether a call that ends now shows how long calls take. One in a stall does not. */
  boolean isTypical(Ticket ticket) {
    Bottleneck limited = bottleneck;
    return inFlight.equals(ticket.countedIn)
        && (limited == null || limited.limit.phase() != Phase.STALLED);
  }

  void recordServiceTime(long time, long now) {
    meanCall += ((double) time - meanCall) / (meanCall == 0 ? 1 : FEWEST_SAMPLES);
    serviceTimes.record(time, now);
    if (++recorded % FEWEST_SAMPLES == 0) {
      quickCall = serviceTimes.quantile(QUICK, now);
      slowCall = serviceTimes.quantile(SLOW, now);
    }
  }

  /** Ends a round of the meter, and returns a suspicion if it shows cause for one. */
  @Nullable Suspicion endRound(Priority priority, Priorities others, long now) {
    return detector.review(meter, inFlight, priority, others.budgetAbove(priority, now), now);
  }

  /** In observe-only mode, keeps a suspicion for as long as it is renewed. */
  void observe(@Nullable Suspicion latest, long now) {
    Suspicion earlier = observedOverload;
    if (latest != null && latest.sign() != Suspicion.Sign.SLOWED) {
      // Throughput collapses when nothing is shed, so the highest estimate of it is the best.
      observedOverload =
          earlier != null && earlier.throughput() > latest.throughput() ? earlier : latest;
      suspectedAt = now;
    } else if (earlier != null && now - suspectedAt > 2 * earlier.budget()) {
      observedOverload = null;
    }
  }

  /** Returns how it fares under its limit, which it must have. */
  Member member() {
    return Objects.requireNonNull(member);
  }

  boolean isOutranked() {
    return detector.isOutranked();
  }

  long budget() {
    return detector.budget();
  }

  double latency() {
    return bottleneck == null ? detector.latency() : meanCall;
  }

  void join(Bottleneck limited, Suspicion cause, long now) {
    forgetServiceTimes(limited.cause.latency());
    member = new Member(this, cause, now);
    limited.methods.add(this);
    bottleneck = limited;
  }

  /** A pause of its dependency has ended, so the calls that waited for that say nothing more. */
  void expectUsualTimes() {
    forgetServiceTimes(SLOW_OVER_MEAN * detector.usualLatency());
  }

  private void forgetServiceTimes(double slowUntilKnown) {
    serviceTimes.clear();
    recorded = 0;
    meanCall = 0;
    quickCall = 0;
    slowCall = (long) slowUntilKnown;
  }

  void leaveBottleneck(Phase reason, double throughput, long now) {
    detector.limitEnded(reason, throughput, now);
    bottleneck = null;
  }

  /** Counts a call as in flight. It needs no lock. */
  void enter(Ticket ticket, long now) {
    InFlight calls = inFlight;
    ticket.since = now;
    ticket.countedIn = calls;
    calls.add(now);
  }

  /** Stops counting a call. It needs no lock. */
  void leave(Ticket ticket, Result result, long endedAt) {
    InFlight calls = ticket.countedIn;
    if (calls != null) {
      ticket.countedIn = null;
      calls.remove(ticket.since);
      if (bottleneck == null && result != Result.NEVER_RAN && calls.equals(inFlight)) {
        meter.ended(endedAt - ticket.since, result);
      }
    }
  }

  /** Tells the limit and its sample how a call went. */
  void learn(Ticket ticket, Result result, long now) {
    Bottleneck limited = bottleneck;
    if (limited != null) {
      limited.ended(ticket, result, now);
    }
    if (limited != null && result != Result.NEVER_RAN) {
      member().ended(now - ticket.since, result, limited.methods, now);
    }
    Sample sample = ticket.sample;
    ticket.sample = null;
    if (sample != null && result == Result.NEVER_RAN) {
      sample.forget(ticket.since);
    } else if (sample != null) {
      sample.ended(ticket.since, now, result == Result.MISSED && ticket.startedWith(FAIR_CHANCE));
    }
  }
}
