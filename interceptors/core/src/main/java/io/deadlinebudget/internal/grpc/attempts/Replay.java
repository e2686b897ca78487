package io.deadlinebudget.internal.grpc.attempts;

import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * What the caller has sent, as a chain of steps that each attempt follows at its own pace. Once the
 * first step is let go, the steps behind the last attempt are garbage.
 *
 * <p>As in gRPC's own retry, messages count against the buffer limits when they are written, and at
 * their size on the wire. Until then they would have to be kept anyway.
 *
 * <p>Only the caller appends, which gRPC's contract keeps to one thread at a time. Any thread may
 * follow the chain, add demand or count bytes.
 */
final class Replay<Q> {
  /** gRPC's own prefix for a message, so that empty ones count too. */
  static final int FRAME_BYTES = 5;

  @SuppressWarnings("rawtypes") // A class literal has no type arguments.
  private static final AtomicLongFieldUpdater<Replay> DEMAND =
      AtomicLongFieldUpdater.newUpdater(Replay.class, "demand");

  @SuppressWarnings("rawtypes")
  private static final AtomicLongFieldUpdater<Replay> HELD =
      AtomicLongFieldUpdater.newUpdater(Replay.class, "held");

  private static final long RELEASED = -1;

  private final ChannelResources channel;
  private volatile long demand;
  private Step<Q> last = new Step<>(Step.Kind.START);
  private volatile @Nullable Step<Q> first = last;

  /** The bytes of the messages by their own account, or negative if one cannot be sent twice. */
  private volatile long measured;

  /** The bytes on the channel's account, or {@link #RELEASED}. */
  private volatile long held;

  Replay(ChannelResources channel) {
    this.channel = channel;
  }

  /** Returns the empty step from which a new attempt starts. */
  Step<Q> start() {
    Step<Q> start = first;
    if (start == null) {
      throw new IllegalStateException("the call has committed");
    }
    return start;
  }

  void append(Step<Q> step) {
    last.link(step);
    last = step;
  }

  void request(int messages) {
    DEMAND.addAndGet(this, messages);
  }

  /** Returns all the messages that the caller has ever asked for. */
  long demand() {
    return demand;
  }

  /** Looks at a message before it is appended. Returns false if it ends {@link #isRepeatable}. */
  boolean measure(MethodDescriptor<Q, ?> method, Q message) {
    long before = measured;
    if (first == null || before < 0) {
      return true;
    }
    long size = sizeOf(method, message);
    measured = size < 0 ? -1 : before + size + FRAME_BYTES;
    return size >= 0;
  }

  boolean isRepeatable() {
    return measured >= 0;
  }

  /**
   * Counts what an attempt has written so far, which is negative if its transport does not say.
   * Returns false if that does not fit.
   */
  boolean hold(long wireBytes) {
    long bytes = wireBytes < 0 ? measured : wireBytes;
    while (true) {
      long before = held;
      if (before == RELEASED || bytes <= before) {
        return true;
      }
      if (bytes > channel.perCallBuffer()) {
        return false;
      }
      if (HELD.compareAndSet(this, before, bytes)) {
        return channel.bufferedBytes().addAndGet(bytes - before) <= channel.perChannelBuffer();
      }
    }
  }

  /** Gives up the history: no further attempt will start. */
  void release() {
    if (first != null) {
      first = null;
      giveBack(HELD.getAndSet(this, RELEASED));
    }
  }

  boolean isReleased() {
    return first == null;
  }

  /** Takes what has been counted so far off the channel's account. */
  void uncount() {
    if (held > 0) {
      giveBack(HELD.getAndUpdate(this, bytes -> bytes == RELEASED ? RELEASED : 0));
    }
  }

  private void giveBack(long bytes) {
    if (bytes > 0) {
      channel.bufferedBytes().addAndGet(-bytes);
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
