package io.deadlinebudget.internal.grpc.server;

import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * A server call that any thread may cut short while the handler is writing to it. From then on it
 * looks cancelled and drops the handler's writes.
 *
 * <p>One atomic word says who has ended the call and how many threads are writing to it. The thread
 * that cuts it counts as a writer, and the last writer to leave closes it. So a timer never waits
 * for a handler.
 */
abstract class GuardedCall<Q, A> extends SimpleForwardingServerCall<Q, A> {
  @SuppressWarnings("rawtypes") // A class literal has no type arguments.
  private static final AtomicIntegerFieldUpdater<GuardedCall> STATE =
      AtomicIntegerFieldUpdater.newUpdater(GuardedCall.class, "state");

  private static final int CUT = 1;
  private static final int CLOSED = 2;
  private static final int WRITER = 4;

  /** {@link #CUT}, {@link #CLOSED} or neither, plus {@link #WRITER} for each writer. */
  private volatile int state;

  /** Set by the thread that cuts the call, before it leaves. */
  private @Nullable Runnable closeAfterWrites;

  GuardedCall(ServerCall<Q, A> call) {
    super(call);
  }

  /** Returns whether the library, not the handler, has ended the call. */
  public final boolean isCut() {
    return (state & CUT) != 0;
  }

  /** Returns whether the library or the handler has ended the call. */
  final boolean isAnswered() {
    return (state & (CUT | CLOSED)) != 0;
  }

  /** Claims the ending for the library. The winner must then call {@link #closeCut}. */
  final boolean claimCut() {
    return addUnless(CUT | CLOSED, CUT + WRITER);
  }

  /** Claims the ending for the handler. Closing twice is its own error, which gRPC reports. */
  final boolean claimClose() {
    return addUnless(CUT | CLOSED, CLOSED) || !isCut();
  }

  final void closeCut(Status status, Metadata trailers) {
    closeAfterWrites = () -> delegate().close(status, trailers);
    endWrite();
  }

  @Override
  public final void sendHeaders(Metadata headers) {
    if (beginWrite()) {
      try {
        super.sendHeaders(headers);
      } finally {
        endWrite();
      }
    }
  }

  @Override
  public void sendMessage(A message) {
    if (beginWrite()) {
      try {
        super.sendMessage(message);
      } finally {
        endWrite();
      }
    }
  }

  @Override
  public final boolean isCancelled() {
    return isCut() || super.isCancelled();
  }

  @Override
  public final boolean isReady() {
    return !isCut() && super.isReady();
  }

  private boolean beginWrite() {
    return addUnless(CUT, WRITER);
  }

  private void endWrite() {
    if (STATE.addAndGet(this, -WRITER) == CUT) {
      Objects.requireNonNull(closeAfterWrites).run();
    }
  }

  /** Adds to the state and returns true, unless the call has one of these {@code endings}. */
  private boolean addUnless(int endings, int amount) {
    for (int seen; ((seen = state) & endings) == 0; ) {
      if (STATE.compareAndSet(this, seen, seen + amount)) {
        return true;
      }
    }
    return false;
  }
}
