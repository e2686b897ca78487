package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.grpc.Attributes;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The caller's side of a call that may be retried or hedged. It keeps gRPC's rules on the order of
 * calls, writes what is sent to the {@link Replay}, and leaves the rest to {@link Attempts}. Most
 * calls begin with a {@link FirstAttempt}, and get those only if it fails.
 *
 * <p>A call that begins before the resolver's first answer is carved under the settings' own
 * config, and again when that answer comes. Only {@link Attempts} swaps the two, under its monitor.
 */
public final class RetryingCall<Q, A> extends ClientCall<Q, A> implements Progress {
  @SuppressWarnings("rawtypes") // A class literal has no type arguments.
  private static final AtomicIntegerFieldUpdater<RetryingCall> HOLDS =
      AtomicIntegerFieldUpdater.newUpdater(RetryingCall.class, "holds");

  /** How long a call keeps its channel open while its executor does not run its next step. */
  private static final long UNREAD_GRACE = TimeUnit.SECONDS.toNanos(1);

  final Channel channel;
  final Replay<Q> replay;

  /** The hop that listeners know, even if the call is carved again. */
  final ActiveHop hop;

  private volatile Outgoing<Q, A> outgoing;
  private volatile RetryPlan plan;
  private volatile @Nullable Supplier<RetryPlan.Carved<Q, A>> carveAgain;
  private volatile @Nullable FirstAttempt<Q, A> first;
  private volatile @Nullable Attempts<Q, A> attempts;
  private volatile boolean cancelled;

  /** One while the call keeps its channel open, and otherwise zero. */
  private volatile int holds;

  /** Set while the next step waits for the call's executor. A race only leaves a timer to fire. */
  private volatile @Nullable Future<?> unreadTimer;

  private boolean halfClosed;

  /** Takes {@code carveAgain} only if the channel's config is still to come. */
  public RetryingCall(
      Outgoing<Q, A> outgoing,
      RetryPlan plan,
      Channel channel,
      @Nullable Supplier<RetryPlan.Carved<Q, A>> carveAgain) {
    this.outgoing = outgoing;
    this.hop = outgoing.hop();
    this.plan = plan;
    this.channel = channel;
    this.carveAgain = carveAgain;
    this.replay = new Replay<>(plan.channel());
  }

  /** Returns the call as it was last carved. */
  public Outgoing<Q, A> outgoing() {
    return outgoing;
  }

  @Override
  public int attempts() {
    Attempts<Q, A> machine = attempts;
    return machine == null ? 1 : machine.count();
  }

  @Override
  public boolean gaveUp() {
    Attempts<Q, A> machine = attempts;
    return machine != null && machine.gaveUp();
  }

  @Override
  public boolean connected() {
    Attempts<Q, A> machine = attempts;
    return machine == null ? first().watch.connected() : machine.connectedAtEnd();
  }

  RetryPlan plan() {
    return plan;
  }

  Lifecycle lifecycle() {
    return plan.channel().lifecycle();
  }

  /** Returns whether listeners hear of its attempts, as they do for a method with a policy. */
  boolean isReported() {
    return plan.rules().repeats() && hop.owner().events().heard();
  }

  /** Keeps the channel open for further attempts. Returns false if it is already shut down. */
  boolean holdChannel() {
    boolean held = lifecycle().hold();
    holds = held ? 1 : 0;
    return held;
  }

  boolean holdsChannel() {
    return holds == 1;
  }

  /** Gives back the call's share of the channel, once no further attempt can follow. */
  void letGoOfChannel() {
    replay.uncount();
    stopAwaitingExecutor();
    if (holdsChannel() && HOLDS.compareAndSet(this, 1, 0)) {
      lifecycle().release();
    }
  }

  /**
   * Notes that the next step is going to the call's executor. A blocking caller that does not read
   * never runs it, so the call soon lets go of its channel. It may still retry while that is open.
   */
  void awaitExecutor() {
    if (holdsChannel() && unreadTimer == null && outgoing.options().getExecutor() != null) {
      unreadTimer =
          hop.owner()
              .threads()
              .scheduler()
              .schedule(this::letGoOfChannel, UNREAD_GRACE, TimeUnit.NANOSECONDS);
    }
  }

  void stopAwaitingExecutor() {
    Future<?> timer = unreadTimer;
    if (timer != null) {
      unreadTimer = null;
      timer.cancel(false);
    }
  }

  boolean awaitsConfig() {
    return carveAgain != null;
  }

  RetryPlan.@Nullable Carved<Q, A> carveIfConfigArrived() {
    Supplier<RetryPlan.Carved<Q, A>> carve = carveAgain;
    return carve == null || lifecycle().awaitsConfig() ? null : carve.get();
  }

  void adopt(RetryPlan.Carved<Q, A> carved) {
    outgoing = carved.outgoing();
    plan = carved.plan();
    stopAwaitingConfig();
  }

  void stopAwaitingConfig() {
    carveAgain = null;
  }

  /** Sends all that follows to {@code machine}, in place of the first attempt. */
  void goOnWith(Attempts<Q, A> machine) {
    attempts = machine;
  }

  @Override
  public void start(Listener<A> listener, Metadata headers) {
    check(!isStarted(), "Already started");
    check(!cancelled, "call was cancelled");
    Objects.requireNonNull(listener, "observer");
    Objects.requireNonNull(headers, "headers");
    if (FirstAttempt.suits(this) && holdChannel()) {
      FirstAttempt<Q, A> attempt = new FirstAttempt<>(this, listener, headers);
      first = attempt;
      attempt.start();
    } else {
      Attempts<Q, A> machine = new Attempts<>(this, listener, new AttemptHeaders(headers));
      attempts = machine;
      machine.change(machine::start);
    }
  }

  @Override
  public void request(int messages) {
    check(isStarted(), "Not started");
    if (messages < 0) {
      throw new IllegalArgumentException("Number requested must be non-negative");
    }
    replay.request(messages);
    Attempts<Q, A> machine = attempts;
    if (machine == null) {
      first().request(messages);
    } else {
      forEachSender(machine, Sender::forwardDemand);
    }
  }

  @Override
  public void sendMessage(Q message) {
    checkOpen();
    if (!replay.measure(outgoing.method(), message)) {
      if (attempts == null) {
        first().commit();
      }
      // Read again, since the first attempt may have failed before it could commit.
      Attempts<Q, A> machine = attempts;
      if (machine != null) {
        machine.change(machine::onUnrepeatable);
      }
    }
    send(Step.of(message));
  }

  @Override
  public void halfClose() {
    checkOpen();
    halfClosed = true;
    send(Step.halfClose());
  }

  @Override
  public void setMessageCompression(boolean enabled) {
    check(isStarted(), "Not started");
    if (!halfClosed) {
      send(new Step<>(enabled ? Step.Kind.COMPRESSION_ON : Step.Kind.COMPRESSION_OFF));
    }
  }

  @Override
  public void cancel(@Nullable String message, @Nullable Throwable cause) {
    cancelled = true;
    abort(message == null ? "Call cancelled without message" : message, cause);
  }

  /** Cancels the call without holding that against what the caller sends next. */
  void abort(String message, @Nullable Throwable cause) {
    Status status = Status.CANCELLED.withDescription(message).withCause(cause);
    FirstAttempt<Q, A> attempt = first;
    boolean done = attempt != null && attempt.cancel(status);
    Attempts<Q, A> machine = attempts;
    if (!done && machine != null) {
      machine.change(() -> machine.cancel(status));
    }
    // A blocking caller may never run the close, and the channel must still be able to terminate.
    letGoOfChannel();
  }

  @Override
  public boolean isReady() {
    if (halfClosed) {
      return false;
    }
    Attempts<Q, A> machine = attempts;
    return machine == null
        ? first().isReady()
        : machine.live().stream().anyMatch(attempt -> attempt.sender.isReady());
  }

  @Override
  public Attributes getAttributes() {
    Attempts<Q, A> machine = attempts;
    if (machine == null) {
      return isStarted() ? first().attributes() : Attributes.EMPTY;
    }
    AttemptCall<Q, A> chosen = machine.chosen();
    return chosen == null ? Attributes.EMPTY : chosen.sender.attributes();
  }

  private void send(Step<Q> step) {
    Attempts<Q, A> machine = attempts;
    if (machine != null && machine.isOver()) {
      return;
    }
    replay.append(step);
    // Read again: an attempt that began before the step was there must be told of it.
    machine = attempts;
    if (machine == null) {
      first().send(step);
    } else {
      forEachSender(machine, Sender::run);
    }
  }

  /** Goes by index, since an iterator would be garbage for each message. */
  private void forEachSender(Attempts<Q, A> machine, Consumer<Sender<Q, A>> action) {
    List<AttemptCall<Q, A>> live = machine.live();
    for (int i = 0; i < live.size(); i++) {
      action.accept(live.get(i).sender);
    }
  }

  private boolean isStarted() {
    return first != null || attempts != null;
  }

  /** Returns the attempt that stands in for {@link #attempts} while there are none. */
  private FirstAttempt<Q, A> first() {
    FirstAttempt<Q, A> attempt = first;
    if (attempt == null) {
      throw new IllegalStateException("Not started");
    }
    return attempt;
  }

  private void checkOpen() {
    check(isStarted(), "Not started");
    check(!cancelled, "call was cancelled");
    check(!halfClosed, "call was half-closed");
  }

  private static void check(boolean holds, String complaint) {
    if (!holds) {
      throw new IllegalStateException(complaint);
    }
  }
}
