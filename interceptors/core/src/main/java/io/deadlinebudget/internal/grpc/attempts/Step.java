package io.deadlinebudget.internal.grpc.attempts;

import io.grpc.ClientCall;
import org.jspecify.annotations.Nullable;

/** One thing that the caller has sent, as a link of its {@link Replay}. Any thread may read it. */
final class Step<Q> {

  enum Kind {
    START,
    MESSAGE,
    COMPRESSION_ON,
    COMPRESSION_OFF,
    HALF_CLOSE
  }

  /** Nothing follows a half-close, so all calls share one. */
  private static final Step<?> LAST = new Step<>(Kind.HALF_CLOSE);

  private final Kind kind;
  private volatile @Nullable Q message;
  private volatile @Nullable Step<Q> next;

  Step(Kind kind) {
    this.kind = kind;
  }

  static <Q> Step<Q> of(Q message) {
    Step<Q> step = new Step<>(Kind.MESSAGE);
    step.message = message;
    return step;
  }

  @SuppressWarnings("unchecked") // It has no message.
  static <Q> Step<Q> halfClose() {
    return (Step<Q>) LAST;
  }

  @Nullable Step<Q> next() {
    return next;
  }

  /** A caller that sends from two threads at once must not get a step into other calls. */
  void link(Step<Q> step) {
    if (kind == Kind.HALF_CLOSE) {
      throw new IllegalStateException("call was half-closed");
    }
    next = step;
  }

  /** Returns the message, which must be read before the step may be {@link #forget forgotten}. */
  @Nullable Q message() {
    return message;
  }

  /** Frees the message, once no attempt needs it. */
  void forget() {
    if (message != null) {
      message = null;
    }
  }

  /** Carries the step out, with what {@link #message} returned. */
  void sendTo(ClientCall<Q, ?> call, @Nullable Q read) {
    switch (kind) {
      case START -> {}
      case MESSAGE -> call.sendMessage(read);
      case COMPRESSION_ON -> call.setMessageCompression(true);
      case COMPRESSION_OFF -> call.setMessageCompression(false);
      case HALF_CLOSE -> call.halfClose();
    }
  }
}
