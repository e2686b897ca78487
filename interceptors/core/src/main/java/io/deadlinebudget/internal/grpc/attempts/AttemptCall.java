package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.retry.Rules;
import io.deadlinebudget.internal.retry.Tokens;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.CallCredentials;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One attempt: it hears from a real call and its transport, and tells the {@link Attempts}, which
 * ignore one that is not live. Its {@link Sender} drives that call. gRPC's threads call it.
 */
final class AttemptCall<Q, A> extends ClientCall.Listener<A> implements StreamWatch.Observer {
  final int number;
  final long start;
  final Charge charge;

  /** Whether the retry budget could have paid for a retry when this attempt was made. */
  final boolean funded;

  final StreamWatch watch;
  final @Nullable Detour detour;

  private final Attempts<Q, A> owner;
  private final RetryingCall<Q, A> caller;
  final Sender<Q, A> sender;

  /** Only the listener's callbacks use this, and they come one at a time. */
  private boolean earned;

  /** Makes an attempt, which does nothing until its sender is run. */
  AttemptCall(Attempts<Q, A> owner, int number, Charge charge, @Nullable Detour detour) {
    this.owner = owner;
    this.caller = owner.call;
    this.number = number;
    this.charge = charge;
    this.detour = detour;
    Outgoing<Q, A> outgoing = caller.outgoing();
    RetryPlan plan = caller.plan();
    this.start = outgoing.service().now();
    this.funded = plan.channel().tokens().canPay(Charge.RETRY, start);
    this.watch = new StreamWatch(outgoing, plan.channel(), this);
    CallOptions watched =
        watch.addTo(
            detour == null ? outgoing.options() : outgoing.options().withCallCredentials(detour));
    Executor executor = watched.getExecutor();
    boolean mayBeAbandoned = plan.timesAttempts() || caller.awaitsConfig();
    CallOptions options =
        mayBeAbandoned && executor != null
            ? watched.withExecutor(
                new HandoverExecutor(executor, outgoing.service().threads()::execute))
            : watched;
    this.sender = new Sender<>(this, owner, options, owner.headers.forAttempt(number));
  }

  /** Returns the detour round this attempt's replica, or null if there can be none. */
  @Nullable Detour detourForNext() {
    CallCredentials real = caller.outgoing().options().getCredentials();
    // An interceptor beneath that sets credentials might take a detour for the caller's own.
    SocketAddress replica = watch.replicaIfSentWith(detour == null ? real : detour);
    boolean useful = caller.plan().channel().rotation().takesTurns();
    return replica != null && useful ? new Detour(replica, real, 0) : null;
  }

  /**
   * Returns the code by which to decide on a failure. If a write is the first to notice that the
   * connection is lost, Netty's transport says UNKNOWN in place of UNAVAILABLE.
   */
  Status.Code codeForPolicy(Status status) {
    boolean lostConnection =
        status.getCode() == Status.Code.UNKNOWN
            && status.getCause() instanceof ClosedChannelException
            && !watch.heardBack();
    boolean retriesThat = caller.plan().rules().codes().contains(Status.Code.UNAVAILABLE);
    return lostConnection && retriesThat && caller.hop.enforced()
        ? Status.Code.UNAVAILABLE
        : status.getCode();
  }

  /** Credits the channel for a live attempt that has closed with {@code code}. */
  void settle(Status.Code code) {
    RetryPlan plan = caller.plan();
    Outgoing<Q, A> outgoing = caller.outgoing();
    long now = outgoing.service().now();
    if (code == Status.Code.OK
        && outgoing.method().getType() == MethodDescriptor.MethodType.UNARY) {
      plan.latencies().record(now - start, now);
    }
    if (earned) {
      return;
    }
    if (code == Status.Code.OK) {
      plan.channel().tokens().earn(watch.charge(charge), now);
    } else if (Tokens.isApplicationError(code) && !plan.rules().codes().contains(code)) {
      plan.channel().tokens().earnOnAnswer(charge, now);
    }
  }

  @Override
  public void onStream(Metadata streamHeaders) {
    caller.lifecycle().markResolved();
    owner.headers.complete(streamHeaders);
  }

  @Override
  public void onReplica(SocketAddress replica) {
    caller.plan().channel().rotation().record(replica);
  }

  @Override
  public void onConnectionChange() {
    owner.change(() -> owner.onConnectionChange(this));
  }

  @Override
  public void onMessageSent(long wireBytes) {
    if (!caller.replay.hold(wireBytes)) {
      owner.change(() -> owner.commit(this));
    }
  }

  /**
   * This and {@link #onStreamClosed} do not wait for the listener's callbacks, which never run if a
   * blocking caller has walked away. The channel must still be able to terminate.
   */
  @Override
  public void onHeadersArrived() {
    if (owner.live().contains(this)) {
      caller.letGoOfChannel();
    }
  }

  @Override
  public void onStreamClosed(Status status) {
    Rules rules = caller.plan().rules();
    // A verdict or a pushback in the trailers can call for another attempt whatever the code.
    boolean trailersMatter = rules.hedges() || !caller.hop.enforced();
    boolean mayBeFollowed =
        owner.chosen() == null
            && !watch.hasHeaders()
            && (rules.codes().contains(codeForPolicy(status))
                || (trailersMatter && watch.heardBack())
                || (detour != null && detour.refusedThePick()));
    if (!mayBeFollowed && owner.live().contains(this)) {
      caller.letGoOfChannel();
    }
  }

  @Override
  public void onHeaders(Metadata received) {
    caller.lifecycle().markResolved();
    if (owner.answeredBy(this)) {
      if (number > 1) {
        RetryHeaders.setPreviousAttempts(received, number - 1);
      }
      owner.delivery.headers(received);
    }
  }

  @Override
  public void onMessage(A message) {
    if (owner.answeredBy(this)) {
      if (number > 1 && !earned) {
        long now = caller.outgoing().service().now();
        earned = caller.plan().channel().tokens().earnOnAnswer(charge, now);
      }
      owner.delivery.message(message);
    }
  }

  @Override
  public void onReady() {
    sender.onReady();
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    sender.onClose();
    watch.onClose(status, trailers);
    // Asking may run the Context's listeners, so it must not happen under the monitor.
    boolean contextCancelled = !status.isOk() && caller.outgoing().context().isCancelled();
    owner.change(() -> owner.onClose(this, status, trailers, contextCancelled));
  }
}
