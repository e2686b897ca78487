package io.deadlinebudget.internal.grpc.server;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import org.jspecify.annotations.Nullable;

/**
 * A server call that any thread may cut short while the handler is writing to it. From then on it
 * looks cancelled and drops the handler's writes.
 *
 * <p>The monitor guards the fields, but is not held during a write. A cut that comes in the middle
 * of one leaves the closing to the writer, so a timer never waits for a handler.
 */
abstract class GuardedCall<Q, A> extends SimpleForwardingServerCall<Q, A> {
  private volatile boolean cut;

  @GuardedBy("this")
  private boolean closed;

  @GuardedBy("this")
  private int writes;

  @GuardedBy("this")
  private @Nullable Runnable closeAfterWrite;

  GuardedCall(ServerCall<Q, A> call) {
    super(call);
  }

  /** Returns whether the library, not the handler, has ended the call. */
  public final boolean isCut() {
    return cut;
  }

  /** Returns whether the library or the handler has ended the call. */
  final synchronized boolean isAnswered() {
    return cut || closed;
  }

  /** Claims the ending for the library. The winner must then call {@link #closeCut}. */
  final synchronized boolean claimCut() {
    if (cut || closed) {
      return false;
    }
    cut = true;
    return true;
  }

  /** Claims the ending for the handler. Closing twice is its own error, which gRPC reports. */
  final synchronized boolean claimClose() {
    closed = !cut;
    return closed;
  }

  final void closeCut(Status status, Metadata trailers) {
    synchronized (this) {
      if (writes > 0) {
        closeAfterWrite = () -> delegate().close(status, trailers);
        return;
      }
    }
    delegate().close(status, trailers);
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
    return cut || super.isCancelled();
  }

  @Override
  public final boolean isReady() {
    return !cut && super.isReady();
  }

  private synchronized boolean beginWrite() {
    if (!cut) {
      writes++;
    }
    return !cut;
  }

  private void endWrite() {
    Runnable close;
    synchronized (this) {
      close = --writes == 0 ? closeAfterWrite : null;
    }
    if (close != null) {
      close.run();
    }
  }
}
