package io.deadlinebudget.internal.grpc.attempts;

import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Notices whether a channel's balancer takes turns among replicas, so that a {@link Detour} can be
 * of use. Any thread may call it; a race only blurs the count.
 */
public final class Rotation {
  /** After so many attempts in a row on one replica, the balancer is taken to have no other. */
  private static final int LONGEST_RUN = 8;

  private volatile @Nullable SocketAddress last;
  private volatile int run = LONGEST_RUN;
  private volatile boolean steered;

  /** Notes that the balancer is ours, which keeps the attempts of a call apart by itself. */
  public void markSteered() {
    steered = true;
  }

  public boolean isSteered() {
    return steered;
  }

  void record(SocketAddress replica) {
    SocketAddress before = last;
    int length = run;
    if (!replica.equals(before)) {
      last = replica;
      run = before == null ? length : 1;
    } else if (length < LONGEST_RUN) {
      run = length + 1;
    }
  }

  boolean takesTurns() {
    return !steered && run < LONGEST_RUN;
  }
}
