package io.deadlinebudget.internal.grpc.server;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a handler in its call's Context. Once the call is cut, the handler hears nothing more but an
 * ordinary cancellation. gRPC calls these methods one at a time.
 */
final class InboundListener<Q> extends ServerCall.Listener<Q> {
  private final InboundCall<Q, ?> call;
  private final Context arrivedIn = Context.current();

  /** Null if the call was refused before it had a handler. */
  private ServerCall.@Nullable Listener<Q> handler;

  private InboundListener(InboundCall<Q, ?> call) {
    this.call = call;
  }

  static <Q, A> ServerCall.Listener<Q> start(
      InboundCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next, Gate gate, long now) {
    InboundListener<Q> listener = new InboundListener<>(call);
    Context previous = call.context().attach();
    try {
      call.begin();
      // The method of a streaming request runs right away; the others wait for their request.
      if (listener.takesOneRequest() ? call.check(now) : call.startHandler()) {
        listener.handler = call.noteListener(gate.startCall(call, headers, next));
      }
    } catch (Throwable thrown) {
      if (!call.answerThrown(thrown)) {
        call.release(false);
        listener.hideVerdictOf(thrown);
        throw thrown;
      }
    } finally {
      call.context().detach(previous);
      call.handlerStopped();
    }
    return listener;
  }

  @Override
  public void onMessage(Q message) {
    if (call.startsOnMessage()) {
      call.startHandlerOnce();
    }
    deliver(ServerCall.Listener::onMessage, message);
  }

  @Override
  public void onHalfClose() {
    if (takesOneRequest()) {
      call.startHandlerOnce();
    }
    deliver((listener, unused) -> listener.onHalfClose(), this);
  }

  @Override
  public void onReady() {
    deliver((listener, unused) -> listener.onReady(), this);
  }

  @Override
  public void onCancel() {
    finish(true);
  }

  @Override
  public void onComplete() {
    finish(call.isCut());
  }

  private void hideVerdictOf(Throwable thrown) {
    RuntimeException replacement = call.hop().settings().edge() ? Edge.replacementOf(thrown) : null;
    if (replacement != null) {
      throw replacement;
    }
  }

  private Context context() {
    Context current = Context.current();
    return current.equals(arrivedIn) ? call.context() : call.contextOver(current);
  }

  private boolean takesOneRequest() {
    return call.getMethodDescriptor().getType().clientSendsOneMessage();
  }

  /** Takes the argument apart from the event, so that no lambda is allocated for each message. */
  private <T> void deliver(BiConsumer<ServerCall.Listener<Q>, T> event, T argument) {
    if (handler == null || call.isCut()) {
      return;
    }
    Context context = context();
    Context previous = context.attach();
    try {
      event.accept(handler, argument);
    } catch (Throwable thrown) {
      if (!call.answerThrown(thrown)) {
        hideVerdictOf(thrown);
        throw thrown;
      }
    } finally {
      context.detach(previous);
      call.handlerStopped();
    }
  }

  private void finish(boolean cancelled) {
    Context context = context();
    Context previous = context.attach();
    try {
      if (cancelled) {
        // As in plain gRPC, a cap's Context is cancelled by the time that the handler hears of it.
        call.release(true);
        if (handler != null) {
          handler.onCancel();
        }
      } else if (handler != null) {
        handler.onComplete();
      }
    } finally {
      context.detach(previous);
      call.release(false);
    }
  }
}
