package io.deadlinebudget.internal.admission;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.policy.Priority;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The calls that wait for one limit: who is next, and who is shed. Not thread-safe.
 *
 * <p>A higher priority always goes first. Within one, the earliest deadline does, which gets a
 * burst through without a loss if any order can. Once calls are lost and more keep coming than can
 * be served, somebody must lose, and the order is by the rank that {@link Demand} gives. When that
 * has lasted and the capacity is known, the queue is also kept short, so that successes and
 * failures are both quick.
 */
final class WaitQueue {
  /** A waiter's place. From {@code staleAt} on, it may have too little time left to finish. */
  record Place(
      WaitQueue queue,
      Ticket ticket,
      Priority priority,
      double rank,
      long deadline,
      long staleAt,
      long number,
      long grantsBefore) {}

  private static final double LEAST_DEPTH = 3;
  private static final double FIRST_DEPTH = 16;

  /** Each call that is shed shrinks the depth by this factor, and each idle permit adds one. */
  private static final double SHRINK = 0.995;

  /** A waiter is shed once this many times the depth of the queue have gone ahead of it. */
  private static final double LINGER = 1.5;

  /** A call with this many times the capacity ahead of it is shed though there is room to wait. */
  private static final double HOPELESS_LOAD = 1.7;

  /** However slow its method, a call is not stale while it has more than this share of its time. */
  private static final double STALE_SHARE = 0.8;

  /**
   * A waiter whose method has slowed since it came is stale only below this share of its budget.
   */
  private static final double LATE_STALE_SHARE = 0.48;

  /**
   * A long queue is served if the overload ends soon, so it is cut only once this many times as
   * many calls have been lost as it can hold in time.
   */
  private static final double LOSSES_BEFORE_THE_CUT = 2;

  private static final long LONGEST_CALM = SECONDS.toNanos(1);

  private static final Comparator<Place> BY_PRIORITY = comparing(Place::priority);

  private final NavigableSet<Place> byStaleness = new TreeSet<>(earliest(Place::staleAt));
  private final NavigableSet<Place> byDeadline =
      new TreeSet<>(BY_PRIORITY.thenComparing(earliest(Place::deadline)));
  private final NavigableSet<Place> byRank =
      new TreeSet<>(
          BY_PRIORITY.thenComparingDouble(Place::rank).thenComparingLong(place -> -place.number));

  /** Those that get a permit only if nobody with more time, and as high a priority, wants it. */
  private final NavigableSet<Place> stale =
      new TreeSet<>(BY_PRIORITY.thenComparing(earliest(Place::deadline).reversed()));

  private final NavigableSet<Place> staleByDeadline = new TreeSet<>(earliest(Place::deadline));

  private Demand demand = new Demand();
  private long added;
  private boolean losing;
  private long losingSince;
  private long losses;
  private boolean mayBeCut;
  private long calmAt;
  private double depth;

  int size() {
    return byRank.size() + stale.size();
  }

  boolean isLosing() {
    return losing;
  }

  /** Returns whether waiters are being lost, and more calls come than can be served. */
  boolean isOverloaded() {
    return losing && demand.exceedsSupply();
  }

  /** Returns whether calls wait, and more come than can be served. */
  boolean isOutrun() {
    return size() > 0 ? demand.exceedsSupply() : isOverloaded();
  }

  /** Notes a call that asks for a permit, whether or not it has to wait, and returns its rank. */
  double arrived(Ticket ticket, long now) {
    losing &= now - calmAt < 0;
    return demand.arrived(ticket, now);
  }

  void granted() {
    demand.granted();
  }

  void add(Ticket ticket, double rank, long now) {
    long remaining = ticket.remaining(now);
    long staleAt =
        now + remaining - Math.min(ticket.method.slowCall(), (long) (STALE_SHARE * remaining));
    Place place =
        new Place(
            this,
            ticket,
            ticket.priority(),
            rank,
            now + remaining,
            staleAt,
            added++,
            demand.grantsSince(0));
    ticket.place = place;
    byStaleness.add(place);
    byDeadline.add(place);
    byRank.add(place);
  }

  /** Forgets the losses so far, and works out again when each waiter goes stale. */
  void startAfresh(long now) {
    losing = false;
    demand = new Demand();
    for (Ticket waiter : waiters()) {
      double rank = requireNonNull(waiter.place).rank;
      remove(waiter);
      add(waiter, rank, now);
    }
  }

  void remove(Ticket ticket) {
    Place place = requireNonNull(ticket.place);
    ticket.place = null;
    if (!removeFresh(place)) {
      stale.remove(place);
      staleByDeadline.remove(place);
    }
  }

  /** Returns the waiter that should get a free permit. */
  Ticket next() {
    if (byRank.isEmpty()) {
      return stale.first().ticket;
    }
    Place fresh = (isOverloaded() ? byRank : byDeadline).first();
    return (!stale.isEmpty() && BY_PRIORITY.compare(stale.first(), fresh) < 0
            ? stale.first()
            : fresh)
        .ticket;
  }

  /** Returns the waiter with the most time left, among those of the highest priority. */
  Ticket newest() {
    Ticket next = next();
    Place place = requireNonNull(next.place);
    Place afterAll =
        new Place(
            this, next, place.priority, 0, place.deadline + 2 * MethodLoad.LONGEST_BUDGET, 0, 0, 0);
    Place newest = byDeadline.floor(afterAll);
    return newest == null ? next : newest.ticket;
  }

  List<Ticket> waiters() {
    return Stream.concat(byDeadline.stream(), stale.stream()).map(Place::ticket).toList();
  }

  /** Returns the waiter that is missed least. */
  Ticket last() {
    if (byRank.isEmpty()) {
      return stale.last().ticket;
    }
    Place fresh = byRank.last();
    return (!stale.isEmpty() && BY_PRIORITY.compare(stale.last(), fresh) >= 0
            ? stale.last()
            : fresh)
        .ticket;
  }

  /** Returns a waiter that would be stale if it waited any longer, if there is one. */
  @Nullable Ticket goingStale(long now) {
    return !byStaleness.isEmpty() && now - byStaleness.first().staleAt > 0
        ? byStaleness.first().ticket
        : null;
  }

  /**
   * Returns a waiter that should be shed now, if there is one.
   *
   * @param capacityKnown false if the limit may yet rise, and so serve all who still have time
   */
  @Nullable Ticket loser(boolean capacityKnown, long now) {
    setStaleAside(now);
    // Shedding it just before its deadline lets its caller hear why.
    if (!stale.isEmpty() && size() > 1) {
      Ticket oldest = staleByDeadline.first().ticket;
      if (oldest.remaining(now) < Math.min(oldest.method.quickCall(), oldest.budget / 4)) {
        return oldest;
      }
    }
    if (size() == 0 || !capacityKnown || !isOverloaded()) {
      return null;
    }
    Place last = requireNonNull(last().place);
    boolean surplus =
        size() > depth
            || (demand.supply() > 0 && demand.loadUpTo(last.priority, last.rank) > HOPELESS_LOAD);
    if (!surplus && !byStaleness.isEmpty() && byStaleness.first().priority == last.priority) {
      last = byStaleness.first();
      surplus = demand.grantsSince(last.grantsBefore) > LINGER * depth;
    }
    if (surplus
        && last.rank > 0
        && !demand.isMostlyBelow(last.priority)
        && mayBeCut
        && now - losingSince > last.ticket.budget) {
      depth = Math.max(LEAST_DEPTH, depth * SHRINK);
      return last.ticket;
    }
    return null;
  }

  /** A waiter was shed, or ran out of time. */
  void lost(Ticket ticket, long now) {
    if (!losing) {
      losing = true;
      losingSince = now;
      depth = FIRST_DEPTH;
      losses = 0;
      mayBeCut = false;
    }
    losses++;
    mayBeCut |=
        (double) losses * (double) demand.span(now)
            >= LOSSES_BEFORE_THE_CUT * (double) demand.supply() * (double) ticket.budget;
    calmAt = now + Math.min(ticket.budget, LONGEST_CALM);
  }

  /** A permit came back. If it found nobody waiting, the queue may be too short. */
  void permitReturned() {
    depth += size() == 0 ? 1 : 0;
  }

  /** Times are compared by their difference, since the clock may overflow. */
  private static Comparator<Place> earliest(ToLongFunction<Place> time) {
    return (a, b) -> {
      long later = time.applyAsLong(a) - time.applyAsLong(b);
      return Long.signum(later == 0 ? a.number - b.number : later);
    };
  }

  private void setStaleAside(long now) {
    while (goingStale(now) != null) {
      makeStale(byStaleness.first());
    }
    // Otherwise a queue that is older than a slowdown would start only calls that then miss.
    while (!byDeadline.isEmpty() && hasTooLittleLeft(byDeadline.first().ticket, now)) {
      makeStale(byDeadline.first());
    }
  }

  private static boolean hasTooLittleLeft(Ticket waiter, long now) {
    return waiter.remaining(now)
        < Math.min(waiter.method.slowCall(), (long) (LATE_STALE_SHARE * waiter.budget));
  }

  private void makeStale(Place place) {
    removeFresh(place);
    stale.add(place);
    staleByDeadline.add(place);
  }

  private boolean removeFresh(Place place) {
    return byStaleness.remove(place) && byDeadline.remove(place) && byRank.remove(place);
  }
}
