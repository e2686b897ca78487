package io.deadlinebudget.internal.grpc.attempts;

import io.grpc.CallCredentials;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.Status;
import java.net.SocketAddress;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a further attempt away from the replica that had the last one. gRPC's own retry picks right
 * after the failure, and so gets the next replica in turn. Ours picks after the backoff, when the
 * turn is anyone's. Call credentials are the one public hook between the pick and the wire, so this
 * poses as those, and fails the attempt unsent if the pick was bad. Any thread may call it.
 */
final class Detour extends CallCredentials {
  /** The balancer may have nothing else to offer, so the pick after these is taken as it comes. */
  private static final int MOST_PICKS_REFUSED = 2;

  private static final Status SAME_REPLICA =
      Status.UNAVAILABLE.withDescription("picking again, as this replica had the last attempt");

  private final SocketAddress avoided;
  private final @Nullable CallCredentials real;
  private final int earlierPicks;
  private volatile boolean refused;

  Detour(SocketAddress avoided, @Nullable CallCredentials real, int earlierPicks) {
    this.avoided = avoided;
    this.real = real;
    this.earlierPicks = earlierPicks;
  }

  boolean refusedThePick() {
    return refused;
  }

  /** Returns the detour for the next pick, or null if that one stands. */
  @Nullable Detour again() {
    int picks = earlierPicks + 1;
    return picks < MOST_PICKS_REFUSED ? new Detour(avoided, real, picks) : null;
  }

  @Override
  public void applyRequestMetadata(RequestInfo call, Executor executor, MetadataApplier applier) {
    if (avoided.equals(call.getTransportAttrs().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR))) {
      refused = true;
      applier.fail(SAME_REPLICA);
    } else if (real != null) {
      real.applyRequestMetadata(call, executor, applier);
    } else {
      applier.apply(new Metadata());
    }
  }
}
