package io.deadlinebudget.internal.steering;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * The open unary attempts that a replica was sent after the latest one that it answered. They show
 * a frozen replica before any of its calls has ended, and also if none ever does. An answer proves
 * the replica alive, so calls from before it are merely long ones, and leave the backlog. Not
 * thread-safe: the lock of its {@link Steering} guards it.
 */
final class Backlog {
  /** One overdue call may just be a long one. */
  private static final int OVERDUE_CALLS_OF_A_STALL = 2;

  /** The oldest calls are the likeliest to be overdue, and a pick has no time to look at all. */
  private static final int MOST_CALLS_CHECKED = 16;

  private final Queue<Attempt<?>> oldestFirst = new ArrayDeque<>();
  private long lastSent;
  private long lastAnswered;

  void sent(Attempt<?> attempt) {
    attempt.sequence = ++lastSent;
    if (attempt.method.unary) {
      oldestFirst.add(attempt);
    }
  }

  void answered(Attempt<?> attempt) {
    lastAnswered = Math.max(lastAnswered, attempt.sequence);
    while (!oldestFirst.isEmpty() && isOvertaken(oldestFirst.element())) {
      oldestFirst.remove();
    }
  }

  void abandoned(Attempt<?> attempt) {
    if (attempt.method.unary && !isOvertaken(attempt)) {
      oldestFirst.remove(attempt);
    }
  }

  /** Returns whether the replica has answered this attempt or a later one. */
  boolean isOvertaken(Attempt<?> attempt) {
    return attempt.sequence <= lastAnswered;
  }

  /** Returns the age of the oldest attempt, or zero if there is none. */
  long age(long now) {
    return oldestFirst.isEmpty() ? 0 : now - oldestFirst.element().sentAt;
  }

  boolean wasStalledAt(long time) {
    if (oldestFirst.size() < OVERDUE_CALLS_OF_A_STALL || age(time) <= MethodStats.JITTER) {
      return false;
    }
    int checked = 0;
    int overdue = 0;
    for (Attempt<?> attempt : oldestFirst) {
      if (attempt.method.isOverdue(time - attempt.sentAt)) {
        overdue++;
      }
      if (overdue == OVERDUE_CALLS_OF_A_STALL || ++checked == MOST_CALLS_CHECKED) {
        break;
      }
    }
    return overdue == OVERDUE_CALLS_OF_A_STALL;
  }
}
