package io.deadlinebudget.internal.steering;

/**
 * One attempt of a call, on the replica that was picked for it. Any thread may read {@link
 * #target}; the lock of its {@link Steering} guards the rest.
 *
 * @param <T> what the caller of {@link Steering} knows a replica by
 */
public final class Attempt<T> {
  final Replica<T> replica;
  final MethodStats method;

  /** Whether the replica was under suspicion at the pick, so that a good answer can clear it. */
  final boolean testsSuspect;

  /** The attempt's place among those sent to its replica, from 1, or zero until it is sent. */
  long sequence;

  /** When it was sent or, until then, picked. */
  long sentAt;

  long timeout;

  /** Whether a stream has had its response headers. */
  boolean answered;

  boolean ended;

  Attempt(Replica<T> replica, MethodStats method, boolean testsSuspect, long now) {
    this.sentAt = now;
    this.replica = replica;
    this.method = method;
    this.testsSuspect = testsSuspect;
  }

  /** Returns the replica that was picked. */
  public T target() {
    return replica.target;
  }

  boolean wasSent() {
    return sequence > 0;
  }
}
