package io.deadlinebudget.internal.grpc.server;

import io.grpc.ServerCall;

/**
 * A server call that finds out whether grpc-kotlin runs its handler as a coroutine. It goes by
 * class names, so that core needs no Kotlin. Any thread may call it.
 *
 * <p>Such a handler differs from grpc-java's in two ways. A method that takes one request starts
 * when the message arrives, and not at the half-close. And the coroutine closes its call when it
 * ends, even after a cancellation, so the close shows when its work has really stopped.
 */
abstract class CoroutineAwareCall<Q, A> extends GuardedCall<Q, A> {
  private static final String GRPC_KOTLIN = "io.grpc.kotlin.ServerCalls";

  private volatile boolean coroutine;
  private volatile boolean hasRequested;

  CoroutineAwareCall(ServerCall<Q, A> call) {
    super(call);
  }

  /** Returns whether the handler's method starts on its one request, before the half-close. */
  public final boolean startsOnMessage() {
    return coroutine && getMethodDescriptor().getType().clientSendsOneMessage();
  }

  /**
   * Returns whether the handler is a coroutine that has begun, and so will close the call when it
   * ends. One that is cancelled before it begins never does.
   */
  public final boolean closesWhenDone() {
    return coroutine && hasRequested;
  }

  /** Learns what kind of handler this is from its listener, and returns that listener. */
  public final ServerCall.Listener<Q> noteListener(ServerCall.Listener<Q> listener) {
    if (listener.getClass().getName().startsWith(GRPC_KOTLIN)) {
      coroutine = true;
    }
    return listener;
  }

  /** Learns it from who first asks for messages, as an interceptor may wrap the listener. */
  public final void noteRequest(int messages) {
    if (!hasRequested) {
      hasRequested = true;
      // grpc-java's stubs ask for two where they expect one, so their calls skip the stack walk.
      if (messages == 1 && !coroutine && isCalledByGrpcKotlin()) {
        coroutine = true;
      }
    }
  }

  @Override
  public final void request(int messages) {
    if (getMethodDescriptor().getType().clientSendsOneMessage()) {
      noteRequest(messages);
    }
    super.request(messages);
  }

  /**
   * The search ends where this call came in. With a direct executor, the frames below that are its
   * caller's, which may be a coroutine too.
   */
  private static boolean isCalledByGrpcKotlin() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .map(StackWalker.StackFrame::getClassName)
                    .takeWhile(name -> !name.equals(InboundListener.class.getName()))
                    .anyMatch(name -> name.startsWith(GRPC_KOTLIN)));
  }
}
