package io.deadlinebudget.internal.grpc.attempts;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.ClientCall;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the caller has sent, as a chain of steps that each attempt follows at its own pace. Once the
 * first step is let go, the steps behind the last attempt are garbage.
 *
 * <p>Only the caller appends, which gRPC's contract keeps to one thread at a time. Any thread may
 * follow the chain or add demand. The monitor guards the count of bytes.
 */
public final class Replay<Q> {
  /** gRPC's own prefix for a message, so that empty ones count too. */
  private static final int FRAME_BYTES = 5;

  static final class Step<Q> {
    volatile @Nullable Consumer<ClientCall<Q, ?>> action;
    volatile @Nullable Step<Q> next;
  }

  private final AtomicLong channelBytes;
  private final long perCallLimit;
  private final long perChannelLimit;
  private final AtomicLong demand = new AtomicLong();
  private Step<Q> last = new Step<>();
  private volatile @Nullable Step<Q> first = last;

  @GuardedBy("this")
  private long bytes;

  public Replay(AtomicLong channelBytes, long perCallLimit, long perChannelLimit) {
    this.channelBytes = channelBytes;
    this.perCallLimit = perCallLimit;
    this.perChannelLimit = perChannelLimit;
  }

  /** Returns the empty step from which a new attempt starts. */
  Step<Q> start() {
    Step<Q> start = first;
    if (start == null) {
      throw new IllegalStateException("the call has committed");
    }
    return start;
  }

  void append(Consumer<ClientCall<Q, ?>> action) {
    Step<Q> step = new Step<>();
    step.action = action;
    last.next = step;
    last = step;
  }

  void request(int messages) {
    demand.addAndGet(messages);
  }

  /** Returns all the messages that the caller has ever asked for. */
  long demand() {
    return demand.get();
  }

  /** Counts a message against the limits. Returns false if it does not fit. */
  boolean hold(MethodDescriptor<Q, ?> method, Q message) {
    if (first == null) {
      return true;
    }
    long size = sizeOf(method, message);
    synchronized (this) {
      if (first == null) {
        return true;
      }
      if (size < 0 || size + FRAME_BYTES > perCallLimit - bytes) {
        return false;
      }
      bytes += size + FRAME_BYTES;
      return channelBytes.addAndGet(size + FRAME_BYTES) <= perChannelLimit;
    }
  }

  /** Gives up the history: no further attempt will start. */
  synchronized void release() {
    first = null;
    if (bytes != 0) {
      channelBytes.addAndGet(-bytes);
      bytes = 0;
    }
  }

  /** Returns -1 for a message that cannot be sent twice. */
  private static <Q> long sizeOf(MethodDescriptor<Q, ?> method, Q message) {
    if (message instanceof InputStream) {
      return -1;
    }
    try (InputStream stream = method.streamRequest(message)) {
      // Exact for protobuf and byte arrays. Reading a stream to measure it might use it up.
      return stream.available();
    } catch (IOException | RuntimeException e) {
      // The attempt meets the same fault when it sends the message, and gRPC reports it there.
      return -1;
    }
  }
}
