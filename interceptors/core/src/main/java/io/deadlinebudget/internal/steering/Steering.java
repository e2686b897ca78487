package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Picks the replica for each attempt on one channel. Replicas take turns, as under round robin. A
 * sick one loses its turn to a replica that is in better condition and has room for the call. So a
 * healthy fleet is loaded evenly, and when all are sick calls still go out.
 *
 * <p>Any thread may call any method. This object's monitor guards all the state of the package, and
 * no user code runs under it.
 *
 * @param <T> what the caller knows a replica by
 */
public final class Steering<T> {
  /** A proxy can call any number of methods. Past this, the least recently added is forgotten. */
  private static final int MOST_METHODS = 1024;

  /** A replica that joins a running fleet needs calls to warm up, so it may be slow for so long. */
  private static final long WARM_UP = SECONDS.toNanos(10);

  /** Replicas that connect this soon after the first are the fleet itself, and no newcomers. */
  private static final long START_UP = SECONDS.toNanos(1);

  /** For so long after a suspect has lost a turn, a rise in latency may be steering's own doing. */
  private static final long AFTERMATH = SECONDS.toNanos(10);

  /** A replica that the call has tried ranks behind every one that it has not. */
  private static final int TRIED_RANK = Condition.values().length;

  /** Other errors are the application's answers, which every replica would have given. */
  private static final Set<Status.Code> SERVER_FAULTS =
      EnumSet.of(
          Status.Code.UNAVAILABLE,
          Status.Code.RESOURCE_EXHAUSTED,
          Status.Code.INTERNAL,
          Status.Code.UNKNOWN,
          Status.Code.UNIMPLEMENTED,
          Status.Code.DATA_LOSS);

  @GuardedBy("this")
  private final Map<String, MethodStats> methods = new LinkedHashMap<>();

  @GuardedBy("this")
  private List<Replica<T>> replicas = List.of();

  @GuardedBy("this")
  private int turn;

  @GuardedBy("this")
  private long startedAt;

  @GuardedBy("this")
  private long steeringUntil;

  /** Sets the replicas that are connected. One that leaves is forgotten, and comes back as new. */
  public synchronized void setReplicas(Collection<T> targets, long now) {
    if (replicas.isEmpty()) {
      startedAt = now;
      steeringUntil = now;
    }
    long warmAt = now - startedAt > START_UP ? now + WARM_UP : now;
    Map<T, Replica<T>> known = new HashMap<>();
    replicas.forEach(replica -> known.put(replica.target, replica));
    List<Replica<T>> updated = new ArrayList<>();
    for (T target : targets) {
      updated.add(known.computeIfAbsent(target, added -> new Replica<>(added, warmAt, now)));
    }
    replicas = updated;
  }

  /** Returns how many replicas are connected. */
  public synchronized int replicas() {
    return replicas.size();
  }

  /** Returns how many replicas are being avoided, which is none if all are sick. */
  public synchronized int avoided(long now) {
    int sick = (int) replicas.stream().filter(replica -> replica.isSick(now)).count();
    return sick == replicas.size() ? 0 : sick;
  }

  /**
   * Picks a replica, or returns null if none is connected.
   *
   * @param tried the replicas of the call's earlier attempts
   */
  public synchronized @Nullable Attempt<T> pick(
      String methodName, boolean unary, Collection<?> tried, long now) {
    if (replicas.isEmpty()) {
      return null;
    }
    MethodStats method = statsOf(methodName, unary);
    // A retry or a hedge is never a probe, and the retry budget has already made room for it.
    boolean firstAttempt = tried.isEmpty();
    int best = 0;
    int bestRank = Integer.MAX_VALUE;
    boolean allFailing = true;
    for (int ahead = 0; ahead < replicas.size() && bestRank > 0; ahead++) {
      Replica<T> replica = inLine(ahead);
      Condition condition = replica.condition(now);
      if (condition != Condition.HEALTHY && firstAttempt && replica.isProbeDue(method, now)) {
        return take(ahead, method, /* asProbe= */ true, now);
      }
      allFailing &= condition == Condition.FAILING;
      int rank = condition.rank + (tried.contains(replica.target) ? TRIED_RANK : 0);
      if (rank < bestRank && (ahead == 0 || !firstAttempt || hasRoom(replica, now))) {
        best = ahead;
        bestRank = rank;
      }
    }
    if (allFailing) {
      // When the outage ends, the first replica to heal must not be left with all the load.
      inLine(best).probes.reset();
    }
    if (bestRank == 0 && firstAttempt && yieldsToNext(best, now)) {
      best++;
    }
    return take(best, method, /* asProbe= */ false, now);
  }

  /** Notes that an attempt has left, with {@code timeout} nanoseconds to live. */
  public synchronized void sent(Attempt<T> attempt, long timeout, long now) {
    if (attempt.ended) {
      // Netty reports the headers once they are flushed, which can be after a quick cancel.
      return;
    }
    attempt.sentAt = now;
    attempt.timeout = timeout;
    attempt.replica.sent(attempt);
    if (attempt.method.unary) {
      attempt.replica.openCalls.add(1, now);
    }
  }

  /** Notes a stream's response headers. They stand for its answer, as its end may never come. */
  public synchronized void streamAnswered(Attempt<T> attempt, long now) {
    if (attempt.wasSent()) {
      learn(attempt, Status.Code.OK, now);
      attempt.answered = true;
    }
  }

  /** Notes how an attempt ended. */
  public synchronized void ended(Attempt<T> attempt, Status.Code code, long now) {
    attempt.ended = true;
    learn(attempt, code, now);
  }

  @GuardedBy("this")
  private void learn(Attempt<T> attempt, Status.Code code, long now) {
    Replica<T> replica = attempt.replica;
    replica.probes.finished(attempt);
    boolean givenUp = code == Status.Code.CANCELLED || code == Status.Code.DEADLINE_EXCEEDED;
    if (!attempt.wasSent()) {
      if (givenUp) {
        replica.neverSent(attempt, now);
      }
      return;
    }
    if (attempt.answered && !SERVER_FAULTS.contains(code)) {
      return;
    }
    if (attempt.method.unary) {
      replica.openCalls.add(-1, attempt.sentAt);
    }
    if (SERVER_FAULTS.contains(code)) {
      replica.failed(attempt, now);
    } else if (givenUp) {
      replica.abandoned(attempt, now);
    } else {
      replica.answered(attempt, now);
    }
    if (code == Status.Code.OK) {
      attempt.method.recordLatency(now - attempt.sentAt, now - steeringUntil < 0, now);
    }
  }

  /** Returns whether a replica can take the call of the one whose turn it is. */
  @GuardedBy("this")
  private boolean hasRoom(Replica<T> replica, long now) {
    return replica.headroom.allows(inLine(0).tolerance(now));
  }

  @GuardedBy("this")
  private boolean yieldsToNext(int ahead, long now) {
    Replica<T> next = inLine(ahead + 1);
    return inLine(ahead).openCalls.yieldsTo(next.openCalls, now)
        && next.condition(now) == Condition.HEALTHY;
  }

  /** Gives the attempt to the replica so far {@code ahead}. Those before it miss their turns. */
  @GuardedBy("this")
  private Attempt<T> take(int ahead, MethodStats method, boolean asProbe, long now) {
    for (int passed = 0; passed < ahead; passed++) {
      if (inLine(passed).isSuspect()) {
        steeringUntil = now + AFTERMATH;
      }
    }
    Replica<T> replica = inLine(ahead);
    turn = (turn + ahead + 1) % replicas.size();
    Attempt<T> attempt = new Attempt<>(replica, method, replica.isSuspect(), now);
    replica.probes.picked(attempt, asProbe, now);
    return attempt;
  }

  @GuardedBy("this")
  private Replica<T> inLine(int ahead) {
    return replicas.get((turn + ahead) % replicas.size());
  }

  @GuardedBy("this")
  private MethodStats statsOf(String name, boolean unary) {
    MethodStats stats = methods.get(name);
    if (stats == null) {
      if (methods.size() == MOST_METHODS) {
        methods.remove(methods.keySet().iterator().next());
      }
      stats = new MethodStats(unary);
      methods.put(name, stats);
    }
    return stats;
  }
}
