package io.deadlinebudget.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The body of a blocking client's response. It explains a read that the budget has stopped, and
 * ends the exchange when the body ends.
 *
 * <p>A body that is still unread when its handler finishes is read ahead on another thread, up to a
 * limit. So a healthy response frees its connection, and does not fail at a deadline that it met.
 *
 * <p>One thread at a time reads. It takes turns with the read-ahead through the lock.
 */
final class BodyStream extends InputStream {
  /** The most bytes of one body that wait in memory for their reader. */
  static final int READ_AHEAD = 256 * 1024;

  private static final int CHUNK = 8 * 1024;

  private final InputStream body;
  private final OutboundExchange exchange;
  private final Lock turn = new ReentrantLock();
  private final Queue<ByteBuffer> ahead = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean closeDue = new AtomicBoolean();
  private volatile boolean readsAhead;
  private volatile boolean aheadHasTurn;
  private volatile boolean closed;

  @GuardedBy("turn")
  private boolean exhausted;

  /** What the read-ahead ran into, which the reader gets after the bytes before it. */
  @GuardedBy("turn")
  private @Nullable IOException failure;

  BodyStream(InputStream body, OutboundExchange exchange) {
    this.body = body;
    this.exchange = exchange;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, into.length);
    if (closed) {
      throw new IOException("closed");
    }
    readsAhead = false;
    ByteBuffer chunk = ahead.peek();
    if (chunk == null) {
      turn.lock();
      try {
        chunk = ahead.peek();
        if (chunk == null) {
          return readBody(into, offset, length);
        }
      } finally {
        turn.unlock();
      }
    }
    int count = Math.min(length, chunk.remaining());
    chunk.get(into, offset, count);
    if (!chunk.hasRemaining()) {
      ahead.remove();
    }
    return count;
  }

  @GuardedBy("turn")
  private int readBody(byte[] into, int offset, int length) throws IOException {
    if (failure != null) {
      throw failure;
    }
    if (exhausted) {
      return -1;
    }
    exchange.check();
    int count;
    try {
      count = body.read(into, offset, length);
    } catch (IOException | RuntimeException thrown) {
      IOException cut = exchange.failed(thrown);
      if (cut != null) {
        throw cut;
      }
      throw thrown;
    }
    if (count < 0) {
      exchange.end();
      // Some clients show an aborted body as one that has ended.
      exchange.check();
      exhausted = true;
    }
    return count;
  }

  void startReadingAhead() {
    readsAhead = true;
    SpareThreads.POOL.execute(this::readAhead);
  }

  private void readAhead() {
    byte[] buffer = new byte[CHUNK];
    if (!turn.tryLock()) {
      return; // The application is reading.
    }
    aheadHasTurn = true;
    try {
      for (int total = 0; readsAhead && !closed && total <= READ_AHEAD; ) {
        int count = readBody(buffer, 0, CHUNK);
        if (count < 0) {
          break;
        }
        ahead.add(ByteBuffer.allocate(count).put(buffer, 0, count).flip());
        total += count;
      }
    } catch (IOException thrown) {
      failure = thrown;
    } catch (RuntimeException thrown) {
      failure = new IOException(thrown);
    } finally {
      aheadHasTurn = false;
      turn.unlock();
    }
    try {
      closeIfDue();
    } catch (IOException unheard) {
      // The application has closed the stream already, and gone on.
    }
  }

  @Override
  public int available() throws IOException {
    ByteBuffer chunk = ahead.peek();
    if (chunk != null || !turn.tryLock()) {
      return chunk == null ? 0 : chunk.remaining();
    }
    try {
      return exhausted ? 0 : body.available();
    } finally {
      turn.unlock();
    }
  }

  @Override
  public void close() throws IOException {
    closed = true;
    closeDue.set(true);
    // Clients allow no close during a read, so the read-ahead closes when its read returns.
    if (!aheadHasTurn) {
      closeIfDue();
    }
  }

  private void closeIfDue() throws IOException {
    if (closeDue.getAndSet(false)) {
      // A client may read the rest of the body to keep its connection, so the budget holds still.
      try {
        body.close();
      } finally {
        exchange.end();
      }
    }
  }
}
