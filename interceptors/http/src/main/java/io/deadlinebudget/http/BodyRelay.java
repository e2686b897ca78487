package io.deadlinebudget.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Stands between the JDK's client and the application's subscriber, so that a body can be stopped
 * however it is read. It reads a little ahead, so a small body arrives in full even if nobody reads
 * it yet, and is then safe from the deadline.
 *
 * <p>Any thread may call it. Each call changes the state under the monitor, and then one thread at
 * a time sends the signals that are due, outside the monitor.
 */
final class BodyRelay<T> implements BodySubscriber<T>, Flow.Subscription {
  private final BodySubscriber<T> reader;
  private final UnaryOperator<Throwable> explain;
  private final CompletableFuture<Flow.Subscription> source = new CompletableFuture<>();
  private final CompletableFuture<@Nullable Void> arrived = new CompletableFuture<>();

  @GuardedBy("this")
  private final Queue<List<ByteBuffer>> queue = new ArrayDeque<>();

  @GuardedBy("this")
  private long queuedBytes;

  @GuardedBy("this")
  private long demand;

  /** Whether the client owes us an item. */
  @GuardedBy("this")
  private boolean requested;

  /** The reader's last signal, which follows the queue. */
  @GuardedBy("this")
  private @Nullable Runnable lastSignal;

  /** Whether the reader has had its last signal, or has cancelled. */
  @GuardedBy("this")
  private boolean done;

  /** Whether a thread is sending signals. None may until the reader has its subscription. */
  @GuardedBy("this")
  private boolean signalling = true;

  /**
   * @param explain hears of an error, and returns the one that the reader gets
   */
  BodyRelay(BodySubscriber<T> reader, UnaryOperator<Throwable> explain) {
    this.reader = reader;
    this.explain = explain;
  }

  /** Completes when the whole body is here, or the reader wants no more. */
  CompletableFuture<@Nullable Void> arrived() {
    return arrived;
  }

  /** Frees the connection, and fails the reader without what is queued. */
  void abort(Throwable reason) {
    synchronized (this) {
      queue.clear();
      lastSignal = () -> reader.onError(reason);
    }
    cancelSource();
    signal();
  }

  @Override
  public CompletionStage<T> getBody() {
    return reader.getBody().thenApply(BodyRelay::withPlainTimeouts);
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    source.complete(subscription);
    try {
      reader.onSubscribe(this);
    } finally {
      synchronized (this) {
        signalling = false;
      }
    }
    signal();
  }

  @Override
  public void onNext(List<ByteBuffer> item) {
    synchronized (this) {
      requested = false;
      if (lastSignal == null && !done) {
        queue.add(item);
        queuedBytes += sizeOf(item);
      }
    }
    signal();
  }

  @Override
  public void onError(Throwable thrown) {
    Throwable told = explain.apply(thrown);
    finishWith(() -> reader.onError(told));
  }

  @Override
  public void onComplete() {
    arrived.complete(null);
    finishWith(reader::onComplete);
  }

  private void finishWith(Runnable signal) {
    synchronized (this) {
      if (lastSignal == null) {
        lastSignal = signal;
      }
    }
    signal();
  }

  @Override
  public void request(long more) {
    if (more <= 0) {
      abort(explain.apply(new IllegalArgumentException("demand must be positive: " + more)));
      return;
    }
    synchronized (this) {
      demand += Math.min(more, Long.MAX_VALUE - demand);
    }
    signal();
  }

  @Override
  public void cancel() {
    synchronized (this) {
      done = true;
      queue.clear();
    }
    arrived.complete(null);
    cancelSource();
  }

  private void cancelSource() {
    var unused = source.thenAccept(Flow.Subscription::cancel);
  }

  private void signal() {
    synchronized (this) {
      if (signalling) {
        return;
      }
      signalling = true;
    }
    for (Runnable next; (next = nextSignal()) != null; ) {
      try {
        next.run();
      } catch (RuntimeException | Error thrown) {
        abort(explain.apply(thrown));
      }
    }
  }

  /** Returns the signal that is due. If there is none, the calling thread gives up its turn. */
  private synchronized @Nullable Runnable nextSignal() {
    if (!done) {
      if (demand > 0 && !queue.isEmpty()) {
        List<ByteBuffer> item = queue.remove();
        demand--;
        queuedBytes -= sizeOf(item);
        return () -> reader.onNext(item);
      }
      if (lastSignal != null && queue.isEmpty()) {
        done = true;
        return lastSignal;
      }
      if (lastSignal == null && !requested && queuedBytes <= BodyStream.READ_AHEAD) {
        requested = true;
        return () -> source.join().request(1);
      }
    }
    signalling = false;
    return null;
  }

  private static long sizeOf(List<ByteBuffer> item) {
    return item.stream().mapToLong(ByteBuffer::remaining).sum();
  }

  /**
   * The JDK's stream reports every error as "closed", with the real one as its cause. Its class is
   * hidden, so no caller can have asked for more than an InputStream.
   */
  @SuppressWarnings("unchecked")
  private static <T> T withPlainTimeouts(T body) {
    return body instanceof InputStream stream
            && stream.getClass().getName().startsWith("jdk.internal.net.http.")
        ? (T) new PlainTimeouts(stream)
        : body;
  }

  private static final class PlainTimeouts extends FilterInputStream {
    PlainTimeouts(InputStream body) {
      super(body);
    }

    @Override
    public int read() throws IOException {
      try {
        return in.read();
      } catch (IOException thrown) {
        throw plain(thrown);
      }
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      try {
        return in.read(into, offset, length);
      } catch (IOException thrown) {
        throw plain(thrown);
      }
    }

    private static IOException plain(IOException thrown) {
      return thrown.getCause() instanceof HttpTimeoutException timeout ? timeout : thrown;
    }
  }
}
