package io.deadlinebudget.internal.grpc.attempts;

/** How far an outbound call came. Read it once the call has closed. */
public interface Progress {
  int attempts();

  /** Returns whether the call ran out of retries, and those of the hops above would be in vain. */
  boolean gaveUp();

  /** Returns whether the call had a connection when it ended. */
  boolean connected();
}
