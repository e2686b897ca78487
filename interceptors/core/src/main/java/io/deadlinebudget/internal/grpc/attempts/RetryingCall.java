package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Decider;
import io.deadlinebudget.internal.retry.Rules;
import io.grpc.Attributes;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The caller's side of a call that may be retried or hedged. It keeps gRPC's rules on the order of
 * calls, writes what is sent to the {@link Replay}, and leaves the rest to {@link Attempts}.
 */
public final class RetryingCall<Q, A> extends ClientCall<Q, A> {
  private final Outgoing<Q, A> outgoing;
  private final Channel channel;
  private final Decider decider;
  private final boolean nativeRetryIsOff;
  private final Rules rules;
  private final Replay<Q> replay;
  private volatile @Nullable Attempts<Q, A> attempts;
  private volatile boolean cancelled;
  private boolean halfClosed;

  public RetryingCall(
      Outgoing<Q, A> outgoing,
      Channel channel,
      Rules rules,
      Decider decider,
      Replay<Q> replay,
      boolean nativeRetryIsOff) {
    this.outgoing = outgoing;
    this.channel = channel;
    this.decider = decider;
    this.nativeRetryIsOff = nativeRetryIsOff;
    this.rules = rules;
    this.replay = replay;
  }

  /** Returns the attempts made so far. */
  public int attempts() {
    return started().count();
  }

  /** Returns whether the call failed because its attempts or their allowance ran out. */
  public boolean gaveUp() {
    return started().gaveUp();
  }

  @Override
  public void start(Listener<A> listener, Metadata headers) {
    check(attempts == null, "Already started");
    check(!cancelled, "call was cancelled");
    Delivery<A> delivery = new Delivery<>(Objects.requireNonNull(listener, "observer"), this);
    AttemptFactory<Q, A> factory =
        new AttemptFactory<>(outgoing, channel, nativeRetryIsOff, replay, headers);
    Attempts<Q, A> machine = new Attempts<>(outgoing, decider, rules, replay, factory, delivery);
    attempts = machine;
    machine.start();
  }

  @Override
  public void request(int messages) {
    Attempts<Q, A> machine = started();
    if (messages < 0) {
      throw new IllegalArgumentException("Number requested must be non-negative");
    }
    replay.request(messages);
    machine.live().forEach(AttemptCall::forwardDemand);
  }

  @Override
  public void sendMessage(Q message) {
    checkOpen();
    if (!replay.hold(outgoing.method(), message)) {
      started().bufferFull();
    }
    send(call -> call.sendMessage(message));
  }

  @Override
  public void halfClose() {
    checkOpen();
    halfClosed = true;
    send(ClientCall::halfClose);
  }

  @Override
  public void setMessageCompression(boolean enabled) {
    send(call -> call.setMessageCompression(enabled));
  }

  @Override
  public void cancel(@Nullable String message, @Nullable Throwable cause) {
    cancelled = true;
    abort(message == null ? "Call cancelled without message" : message, cause);
  }

  /** Cancels the call without holding that against what the caller sends next. */
  void abort(String message, @Nullable Throwable cause) {
    Attempts<Q, A> machine = attempts;
    if (machine != null) {
      machine.cancel(Status.CANCELLED.withDescription(message).withCause(cause));
    }
  }

  @Override
  public boolean isReady() {
    return !halfClosed && started().live().stream().anyMatch(AttemptCall::isReady);
  }

  @Override
  public Attributes getAttributes() {
    Attempts<Q, A> machine = attempts;
    AttemptCall<Q, A> chosen = machine == null ? null : machine.chosen();
    return chosen == null ? Attributes.EMPTY : chosen.attributes();
  }

  private void send(Consumer<ClientCall<Q, ?>> action) {
    Attempts<Q, A> machine = started();
    if (!machine.isOver()) {
      replay.append(action);
      machine.live().forEach(AttemptCall::pump);
    }
  }

  private Attempts<Q, A> started() {
    Attempts<Q, A> machine = attempts;
    if (machine == null) {
      throw new IllegalStateException("Not started");
    }
    return machine;
  }

  private void checkOpen() {
    check(attempts != null, "Not started");
    check(!cancelled, "call was cancelled");
    check(!halfClosed, "call was half-closed");
  }

  private static void check(boolean holds, String complaint) {
    if (!holds) {
      throw new IllegalStateException(complaint);
    }
  }
}
