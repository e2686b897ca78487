package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.retry.Rules;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;

/**
 * What every attempt does with the news from its transport, whether it is a {@link FirstAttempt} or
 * an {@link AttemptCall}. gRPC's threads call it.
 */
abstract class WatchedAttempt<Q, A> extends ClientCall.Listener<A> implements StreamWatch.Observer {

  final RetryingCall<Q, A> caller;
  final AttemptHeaders headers;
  final long start;

  /** Whether the retry budget could have paid for a retry when this attempt was made. */
  final boolean funded;

  final StreamWatch watch;

  WatchedAttempt(RetryingCall<Q, A> caller, AttemptHeaders headers) {
    Outgoing<Q, A> outgoing = caller.outgoing();
    ChannelResources channel = caller.plan().channel();
    this.caller = caller;
    this.headers = headers;
    this.start = outgoing.service().now();
    this.funded = channel.tokens().canPay(Charge.RETRY, start);
    this.watch = new StreamWatch(outgoing, channel, this);
  }

  /** Stands for the same attempt as {@code closed}, of which the transport has no more to tell. */
  WatchedAttempt(WatchedAttempt<Q, A> closed) {
    this.caller = closed.caller;
    this.headers = closed.headers;
    this.start = closed.start;
    this.funded = closed.funded;
    this.watch = closed.watch;
  }

  /** Returns whether the call still waits for this attempt. */
  abstract boolean isLive();

  /** Returns whether the call has settled on one attempt, so that no other can follow. */
  abstract boolean isCommitted();

  /** Settles the call on this attempt, if that is live. */
  abstract void commit();

  /** Returns whether the attempt failed unsent, only so that the balancer picks again. */
  abstract boolean refusedThePick();

  /**
   * Returns the code by which to decide on a failure. If a write is the first to notice that the
   * connection is lost, Netty's transport says UNKNOWN in place of UNAVAILABLE.
   */
  final Status.Code codeForPolicy(Status status) {
    boolean lostConnection =
        status.getCode() == Status.Code.UNKNOWN
            && status.getCause() instanceof ClosedChannelException
            && !watch.heardBack();
    boolean retriesThat = caller.plan().rules().codes().contains(Status.Code.UNAVAILABLE);
    return lostConnection && retriesThat && caller.hop.enforced()
        ? Status.Code.UNAVAILABLE
        : status.getCode();
  }

  /** Notes how long an attempt took that has succeeded. */
  final void recordLatency(long now) {
    if (caller.outgoing().method().getType() == MethodDescriptor.MethodType.UNARY) {
      caller.plan().latencies().record(now - start, now);
    }
  }

  /** Counts what has been sent, if no tracer will tell of it. */
  final void countIfUnwatched() {
    if (watch.isBlind()) {
      onMessageSent(-1);
    }
  }

  @Override
  public final void onStream(Metadata streamHeaders) {
    caller.lifecycle().markResolved();
    // If gRPC replaces a stream by itself, no close is on its way to the executor.
    caller.stopAwaitingExecutor();
    headers.complete(streamHeaders);
  }

  @Override
  public final void onReplica(SocketAddress replica) {
    caller.plan().channel().rotation().record(replica);
  }

  @Override
  public final void onMessageSent(long wireBytes) {
    if (!caller.replay.hold(wireBytes)) {
      commit();
    }
  }

  /**
   * This and {@link #onStreamClosed} do not wait for the listener's callbacks, which never run if a
   * blocking caller has walked away. The channel must still be able to terminate.
   */
  @Override
  public final void onHeadersArrived() {
    if (isLive()) {
      caller.letGoOfChannel();
    }
  }

  @Override
  public final void onStreamClosed(Status status) {
    Rules rules = caller.plan().rules();
    // A verdict or a pushback in the trailers can call for another attempt whatever the code.
    boolean trailersMatter = rules.hedges() || !caller.hop.enforced();
    boolean mayBeFollowed =
        !isCommitted()
            && !watch.hasHeaders()
            && (rules.codes().contains(codeForPolicy(status))
                || (trailersMatter && watch.heardBack())
                || refusedThePick());
    if (!isLive()) {
      return;
    }
    if (mayBeFollowed) {
      caller.awaitExecutor();
    } else {
      caller.letGoOfChannel();
    }
  }
}
