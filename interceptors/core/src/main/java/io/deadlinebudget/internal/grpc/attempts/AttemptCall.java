package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.retry.Tokens;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.CallCredentials;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.net.SocketAddress;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One attempt: it hears from a real call and its transport, and tells the {@link Attempts}, which
 * ignore one that is not live. Its {@link Sender} drives that call. gRPC's threads call it.
 */
final class AttemptCall<Q, A> extends WatchedAttempt<Q, A> {
  final int number;
  final Charge charge;
  final @Nullable Detour detour;

  private final Attempts<Q, A> owner;

  final Sender<Q, A> sender;

  /** Only the listener's callbacks use this, and they come one at a time. */
  private boolean earned;

  /** Makes an attempt, which does nothing until its sender is run. */
  AttemptCall(Attempts<Q, A> owner, int number, Charge charge, @Nullable Detour detour) {
    super(owner.call, owner.headers);
    this.owner = owner;
    this.number = number;
    this.charge = charge;
    this.detour = detour;
    Outgoing<Q, A> outgoing = caller.outgoing();
    RetryPlan plan = caller.plan();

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
    this.sender = new Sender<>(this, owner, options, headers.forAttempt(number));
  }

  /** Stands for a first attempt that has ended, and whose real call was {@code made}, if any. */
  AttemptCall(Attempts<Q, A> owner, FirstAttempt<Q, A> ended, @Nullable ClientCall<Q, A> made) {
    super(ended);
    this.owner = owner;
    this.number = 1;
    this.charge = Charge.FIRST;
    this.detour = null;
    this.sender = Sender.finished(this, owner, made);
  }

  /** Returns the detour round this attempt's replica, or null if there can be none. */
  @Nullable Detour detourForNext() {
    CallCredentials real = caller.outgoing().options().getCredentials();
    // An interceptor beneath that sets credentials might take a detour for the caller's own.
    SocketAddress replica = watch.replicaIfSentWith(detour == null ? real : detour);
    boolean useful = caller.plan().channel().rotation().takesTurns();
    return replica != null && useful ? new Detour(replica, real, 0) : null;
  }

  /** Credits the channel for a live attempt that has closed with {@code code}. */
  void settle(Status.Code code) {
    RetryPlan plan = caller.plan();
    long now = caller.hop.owner().now();
    if (code == Status.Code.OK) {
      recordLatency(now);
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

  /** Ends the call, since gRPC will not close this attempt properly. */
  void onBroken(Status status) {
    owner.change(() -> owner.onBroken(this, status));
  }

  @Override
  boolean isLive() {
    return owner.live().contains(this);
  }

  @Override
  boolean isCommitted() {
    return owner.chosen() != null;
  }

  @Override
  void commit() {
    owner.change(() -> owner.commit(this));
  }

  @Override
  boolean refusedThePick() {
    return detour != null && detour.refusedThePick();
  }

  @Override
  public void onConnectionChange() {
    owner.change(() -> owner.onConnectionChange(this));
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
    caller.stopAwaitingExecutor();
    sender.onClose();
    watch.onClose(status, trailers);
    // Asking may run the Context's listeners, so it must not happen under the monitor.
    boolean contextCancelled = !status.isOk() && caller.outgoing().context().isCancelled();
    owner.change(() -> owner.onClose(this, status, trailers, contextCancelled));
  }
}
