package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.runtime.Cancellations;
import io.grpc.Context;
import java.util.concurrent.Executor;

/**
 * Brings a call the news that an attempt on the wire would hear by itself: that its Context is
 * cancelled, or that its channel has changed. Any thread may call it.
 */
final class Watcher<Q, A> implements Context.CancellationListener {
  private final Attempts<Q, A> attempts;
  private final RetryingCall<Q, A> call;

  Watcher(Attempts<Q, A> attempts) {
    this.attempts = attempts;
    this.call = attempts.call;
  }

  void start() {
    call.outgoing().context().addListener(this, Runnable::run);
    call.lifecycle().watch(this);
    catchUp(Runnable::run);
    if (attempts.isOver()) {
      stop();
    }
  }

  void stop() {
    call.outgoing().context().removeListener(this);
    call.lifecycle().unwatch(this);
  }

  @Override
  public void cancelled(Context context) {
    attempts.change(() -> attempts.endIfWaiting(Cancellations.statusOf(context)));
  }

  /** This may be the resolver's thread, which must not be kept waiting by interceptors. */
  void onChannelChange() {
    catchUp(call.outgoing()::post);
  }

  /** Ends a call that is between attempts, if its Context or its channel has stopped. */
  void endIfStopped() {
    Context context = call.outgoing().context();
    if (context.isCancelled()) {
      cancelled(context);
    } else if (call.lifecycle().isAborted()) {
      attempts.change(() -> attempts.endIfWaiting(AttemptResult.ABORTED));
    }
  }

  private void catchUp(Executor executor) {
    endIfStopped();
    RetryPlan.Carved<Q, A> carved = call.carveIfConfigArrived();
    if (carved != null) {
      attempts.change(() -> attempts.onConfig(carved, executor));
    }
  }
}
