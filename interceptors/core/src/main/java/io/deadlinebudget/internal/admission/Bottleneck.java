package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.AdaptiveLimit.Phase;
import io.deadlinebudget.internal.admission.AdaptiveLimit.Turn;
import io.deadlinebudget.internal.admission.Ticket.Result;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An adaptive limit with its queue, and the methods under it: one, or several whose backlogs grew
 * at the same time. Not thread-safe.
 */
final class Bottleneck {

  /** Methods that skip the queue may leave if they need less than this share of the limit. */
  private static final double LITTLE = 0.5;

  /** Throughput can rise again after a slowdown, so the queue may be this many times too long. */
  private static final double QUEUE_TOLERANCE = 4;

  /** Under a proven limit, one review in this many looks for methods that skip the queue. */
  private static final int REVIEWS_A_CHECK = 256;

  final SharedLimit shared;
  final Suspicion cause;
  final AdaptiveLimit limit;
  final WaitQueue queue = new WaitQueue();
  final List<MethodLoad> methods = new ArrayList<>();

  /** Once a method has left, none may join, or it would be taken straight back. */
  private boolean hasParted;

  private long reviews;

  Bottleneck(SharedLimit shared, Suspicion cause, long now) {
    this.shared = shared;
    this.cause = cause;
    this.limit =
        new AdaptiveLimit(
            cause, shared.methods.stream().mapToLong(MethodLoad::budget).min().orElseThrow(), now);
  }

  int inFlight() {
    int calls = 0;
    for (MethodLoad method : methods) {
      calls += method.inFlight.count();
    }
    return calls;
  }

  boolean hasRoom(long now) {
    return limit.hasRoom(inFlight(), now);
  }

  Ticket nextWaiter() {
    return limit.wantsNewest() ? queue.newest() : queue.next();
  }

  /**
   * Returns a waiter that has to start now or never, if with no limit it would have finished in
   * time. So a burst that the server can only just absorb loses nothing.
   */
  @Nullable Ticket lastChance(long now) {
    Ticket due = queue.goingStale(now);
    return due != null
            && cause.sign() != Suspicion.Sign.COLLAPSE
            && limit.phase() != Phase.STALLED
            && !queue.isLosing()
            && due.priority() == queue.next().priority()
            && inFlight() + queue.size() < limit.throughput() * (double) due.budget
        ? due
        : null;
  }

  /**
   * Returns whether the queue may grow past the default bound. A backlog can be longer than that
   * and still finish in time, as it would with no admission, where each of its calls would hold
   * more.
   */
  boolean hasTimeFor(Ticket newcomer, long now) {
    return shared.bounds.stretches()
        && (limit.phase() == Phase.TRIAL
            || queue.size()
                < QUEUE_TOLERANCE * limit.throughput() * (double) newcomer.remaining(now));
  }

  /** Returns whether the limit is failing to hold latency down, as when others flood its pool. */
  boolean isInTrouble(long now) {
    return !methods.isEmpty()
        && !hasParted
        && (cause.mayShareALimit() || (limit.phase() == Phase.PROVEN && !cause.hasHits()))
        && limit.isInTrouble(now);
  }

  /** Returns the state of things that a new trial would start from. */
  Suspicion present() {
    return limit.phase() == Phase.PROVEN
        ? cause.with(Math.max(1, inFlight()), limit.latency())
        : cause;
  }

  /** Lets go of a method that has come under another setting. */
  void release(MethodLoad method, long now) {
    methods.remove(method);
    method.leaveBottleneck(Phase.NOT_NEEDED, 0, now);
  }

  /** Brings the limit up to date. Returns whether any method has left it. */
  boolean review(long now) {
    Phase before = limit.phase();
    limit.review(queue, Math.max(0, shared.running() - inFlight()), now);
    boolean justProven = before != Phase.PROVEN;
    boolean left =
        limit.phase() == Phase.PROVEN
            && (justProven || ++reviews % REVIEWS_A_CHECK == 0)
            && releaseBystanders(justProven, now);
    for (int i = methods.size() - 1; i >= 0; i--) {
      Phase reason = reasonToLeave(methods.get(i).member(), now);
      if (reason != null) {
        methods.remove(i).leaveBottleneck(reason, limit.throughput(), now);
        left = true;
      }
    }
    hasParted |= left;
    return left;
  }

  /**
   * A healthy method that happened to surge at the same time must not be shed with the others. The
   * evidence weakens as the limit shortens the queue, so later on only one that suffers leaves.
   */
  private boolean releaseBystanders(boolean justProven, long now) {
    int before = methods.size();
    double room = LITTLE * limit.limit();
    for (int i = before - 1; i >= 0; i--) {
      MethodLoad method = methods.get(i);
      double needed = method.member().permitsNeeded(now);
      if (needed < room
          && (justProven || method.member().losesMany())
          && !method.isOutranked()
          && method.member().skipsTheQueueOf(methods)) {
        room -= needed;
        methods.remove(i).leaveBottleneck(Phase.NOT_NEEDED, limit.throughput(), now);
      }
    }
    return methods.size() < before;
  }

  /** Returns whether the backlog of the other methods keeps a member from running at all. */
  private boolean crowdsOut(Member member) {
    return member.isStarved()
        && methods.size() > 1
        && limit.phase() != Phase.PROVEN
        && inFlight() > limit.limit();
  }

  private @Nullable Phase reasonToLeave(Member member, long now) {
    return switch (limit.phase()) {
      case NOT_NEEDED, NO_HELP, IN_DOUBT -> limit.phase();
      case TRIAL, STALLED, PROVEN -> {
        if (member.mightDoBetterAlone()) {
          yield Phase.IN_DOUBT;
        }
        yield member.isApart()
                || member.keepsUpBesideAFlood(methods, now)
                || crowdsOut(member)
                || !shared.bounds.adapts()
            ? Phase.NOT_NEEDED
            : null;
      }
    };
  }

  /** Tells the limit how a call went. */
  void ended(Ticket ticket, Result result, long now) {
    Turn turn = limit.ended(ticket, result, queue.size(), now);
    if (turn.endsStall()) {
      // The calls that still hang may never return, so they stop counting.
      methods.forEach(method -> method.inFlight = new InFlight());
    }
    if (turn.expectsUsualTimes()) {
      methods.forEach(MethodLoad::expectUsualTimes);
      queue.startAfresh(now);
    }
  }
}
