package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.grpc.Attributes;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import org.jspecify.annotations.Nullable;

/**
 * The first attempt of a call that needs no timer and has no other attempt beside it. Nearly all of
 * these succeed, so it only passes things between the caller and the real call, under gRPC's own
 * rules. If it ends in any other way than OK, it hands the call over to new {@link Attempts}.
 *
 * <p>The caller's thread and gRPC's threads call it. The monitor orders an answer, a commit and a
 * cancel with the handover. What the caller sends needs no lock: it is in the {@link Replay} before
 * it is passed on, and a real call that has closed ignores it.
 */
final class FirstAttempt<Q, A> extends WatchedAttempt<Q, A> {

  private final ClientCall.Listener<A> listener;
  private volatile @Nullable ClientCall<Q, A> real;

  // These are written under the monitor, and read without it.
  private volatile @Nullable Status cancellation;
  private volatile boolean answered;
  private volatile boolean over;

  FirstAttempt(RetryingCall<Q, A> caller, ClientCall.Listener<A> listener, Metadata headers) {
    super(caller, new AttemptHeaders(headers));
    this.listener = listener;
  }

  /** Returns whether a call can do without {@link Attempts} until it fails. */
  static boolean suits(RetryingCall<?, ?> call) {
    return !call.awaitsConfig()
        && call.plan().rules().repeats()
        && !call.plan().timesAttempts()
        && call.outgoing().method().getType().clientSendsOneMessage();
  }

  // The caller's side.

  void start() {
    Outgoing<Q, A> outgoing = caller.outgoing();
    // The call may be started in another Context than the one in which it was made.
    Context previous = outgoing.context().attach();
    try {
      ClientCall<Q, A> call =
          caller.channel.newCall(outgoing.method(), watch.addTo(outgoing.options()));
      real = call;
      Status cancelled = cancellation;
      if (cancelled == null) {
        call.start(this, headers.forAttempt(1));
      } else {
        breakOff(cancelled);
      }
    } catch (RuntimeException | Error thrown) {
      if (!endAfter(thrown)) {
        throw thrown;
      }
    } finally {
      outgoing.context().detach(previous);
    }
  }

  void request(int messages) {
    started().request(messages);
  }

  void send(Step<Q> step) {
    ClientCall<Q, A> call = started();
    if (over) {
      return;
    }
    try {
      step.sendTo(call, step.message());
      countIfUnwatched();
    } catch (RuntimeException | Error thrown) {
      if (!endAfter(thrown)) {
        throw thrown;
      }
    }
  }

  /** Returns false if it is too late, because the attempt has ended. */
  boolean cancel(Status status) {
    synchronized (this) {
      if (over || cancellation != null) {
        return !over;
      }
      cancellation = status;
      commit();
    }
    ClientCall<Q, A> call = real;
    if (call != null) {
      call.cancel(status.getDescription(), status.getCause());
    }
    return true;
  }

  boolean isReady() {
    return !over && started().isReady();
  }

  Attributes attributes() {
    ClientCall<Q, A> call = real;
    return call != null && isCommitted() ? call.getAttributes() : Attributes.EMPTY;
  }

  // gRPC's side.

  @Override
  boolean isLive() {
    return !over;
  }

  @Override
  boolean isCommitted() {
    return caller.replay.isReleased();
  }

  @Override
  synchronized void commit() {
    if (!over) {
      caller.replay.release();
    }
  }

  @Override
  boolean refusedThePick() {
    return false;
  }

  @Override
  public void onConnectionChange() {
    // Only timers depend on the connection.
  }

  @Override
  public void onHeaders(Metadata received) {
    caller.lifecycle().markResolved();
    if (takeAnswer()) {
      listener.onHeaders(received);
    }
  }

  @Override
  public void onMessage(A message) {
    if (takeAnswer()) {
      listener.onMessage(message);
    }
  }

  @Override
  public void onReady() {
    if (!over) {
      listener.onReady();
    }
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    if (!status.isOk()) {
      AttemptCall<Q, A> failed = handOver();
      if (failed != null) {
        failed.onClose(status, trailers);
      }
    } else if (takeSuccess()) {
      watch.onClose(status, trailers);
      long now = caller.hop.owner().now();
      recordLatency(now);
      caller.plan().channel().tokens().earn(watch.charge(Charge.FIRST), now);
      if (caller.isReported()) {
        Reports.ended(caller.hop, 1, start, false, Status.Code.OK).run();
      }
      caller.letGoOfChannel();
      listener.onClose(status, trailers);
    }
  }

  /** Returns whether the caller still listens to this attempt, which the server is answering. */
  private boolean takeAnswer() {
    if (!answered) {
      synchronized (this) {
        commit();
        answered = true;
      }
    }
    return !over;
  }

  private synchronized boolean takeSuccess() {
    boolean first = !over;
    commit();
    over = true;
    return first;
  }

  /** Breaks off and cancels an attempt that threw. Returns what {@link #breakOff} does. */
  private boolean endAfter(Throwable thrown) {
    boolean brokenOff = breakOff(Sender.statusOf(thrown));
    Sender.cancelBroken(real, thrown);
    return brokenOff;
  }

  /**
   * Ends a call that gRPC may never close. Returns false if the answer has begun: a close from here
   * could then overlap one of its callbacks, so the caller is left to deal with it as in plain
   * gRPC.
   */
  private boolean breakOff(Status status) {
    AttemptCall<Q, A> broken;
    boolean left;
    synchronized (this) {
      left = answered && !over;
      broken = left ? null : handOver();
    }
    if (broken != null) {
      broken.onBroken(status);
    } else if (left) {
      caller.letGoOfChannel();
    }
    return !left;
  }

  /** Returns the attempt that stands for this one from now on, or null if it has ended already. */
  private synchronized @Nullable AttemptCall<Q, A> handOver() {
    if (over) {
      return null;
    }
    Attempts<Q, A> machine = new Attempts<>(caller, listener, headers);
    AttemptCall<Q, A> attempt = new AttemptCall<>(machine, this, real);
    machine.adopt(attempt, answered, cancellation);
    caller.goOnWith(machine);
    over = true;
    return attempt;
  }

  private ClientCall<Q, A> started() {
    ClientCall<Q, A> call = real;
    if (call == null) {
      throw new IllegalStateException("Not started");
    }
    return call;
  }
}
