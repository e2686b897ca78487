package io.deadlinebudget.spring.clients;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.http.OutboundExchange;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpResponse;

/**
 * A blocking response that ends when its hop is cut, whichever client is beneath it.
 *
 * <p>One thread at a time waits or reads, and another may cut. Where its {@link Abort} cannot
 * disconnect, the cut closes the body and interrupts the thread. The monitor makes sure that an
 * interrupt reaches a thread only while it is inside the client, and is cleared when it leaves.
 */
final class BudgetResponse implements ClientHttpResponse {
  interface Blocking<T> {
    T run() throws IOException;
  }

  private final OutboundExchange exchange;
  private final @Nullable Runnable disconnect;
  private final @Nullable SpareThread spare;
  private volatile @Nullable ClientHttpResponse response;
  private volatile @Nullable InputStream clientsBody;
  private @Nullable InputStream body;
  private volatile boolean closed;

  @GuardedBy("this")
  private @Nullable Thread blocked;

  @GuardedBy("this")
  private boolean interrupted;

  private BudgetResponse(OutboundExchange exchange, Abort abort) {
    this.exchange = exchange;
    this.disconnect = abort.disconnect();
    this.spare = abort.spare();
  }

  /** Sends the request, and waits for the response's headers. */
  static BudgetResponse await(ClientHttpRequest request, OutboundExchange exchange)
      throws IOException {
    exchange.hop().reached(Verdict.Stage.WAITING);
    BudgetResponse response = new BudgetResponse(exchange, Abort.of(request, exchange.hop()));
    exchange.hop().onCut(response::cut);
    try {
      response.block(() -> response.receive(request));
    } catch (IOException | RuntimeException | Error thrown) {
      IOException cut = exchange.failed(thrown);
      response.release();
      if (cut != null) {
        throw cut;
      }
      throw thrown;
    }
    if (exchange.hop().failure() != null) {
      response.release();
      exchange.check();
    }
    response.body = exchange.handOver(response.new Body());
    return response;
  }

  private ClientHttpResponse receive(ClientHttpRequest request) throws IOException {
    ClientHttpResponse received = request.execute();
    response = received;
    if (disconnect == null) {
      clientsBody(); // It is all that a cut can close.
    }
    exchange.responded(received.getStatusCode().value(), received.getHeaders()::getFirst);
    return received;
  }

  private InputStream clientsBody() throws IOException {
    InputStream opened = clientsBody;
    if (opened == null) {
      opened = response().getBody();
      clientsBody = opened;
    }
    return opened;
  }

  private <T> T block(Blocking<T> work) throws IOException {
    synchronized (this) {
      blocked = Thread.currentThread();
    }
    try {
      exchange.check();
      return work.run();
    } finally {
      synchronized (this) {
        blocked = null;
        if (interrupted) {
          interrupted = false;
          Thread.interrupted();
        }
      }
    }
  }

  private void cut() {
    if (spare != null) {
      spare.cut();
    }
    if (disconnect != null) {
      disconnect.run();
      return;
    }
    // Before Java 20, a reader of the JDK's client wakes only at an interrupt that follows a close.
    InputStream opened = clientsBody;
    try {
      if (opened instanceof Flow.Subscriber<?> subscriber) {
        subscriber.onSubscribe(new NoSubscription());
      }
      if (opened != null) {
        opened.close();
      }
    } catch (IOException superseded) {
      // The reader is told of the cut.
    } finally {
      synchronized (this) {
        if (blocked != null && !blocked.isInterrupted()) {
          interrupted = true;
          blocked.interrupt();
        }
      }
    }
  }

  @Override
  public HttpStatusCode getStatusCode() throws IOException {
    return response().getStatusCode();
  }

  @Override
  public String getStatusText() throws IOException {
    return response().getStatusText();
  }

  @Override
  public HttpHeaders getHeaders() {
    return response().getHeaders();
  }

  @Override
  public InputStream getBody() {
    return Objects.requireNonNull(body);
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      try {
        getBody().close(); // It knows whether another thread is reading ahead.
      } catch (IOException ignored) {
        // As in Spring's own responses.
      }
    }
  }

  /** Spring reads the rest of the body to keep the connection, so that too must end on time. */
  private void release() {
    ClientHttpResponse received = response;
    if (received == null) {
      return;
    }
    Blocking<?> drain =
        () -> {
          received.close();
          return received;
        };
    try {
      block(() -> spare == null ? drain.run() : spare.run(drain));
    } catch (IOException stopped) {
      cut();
      // After a disconnect there is nothing to free, and HttpURLConnection would connect again.
      if (disconnect == null) {
        received.close();
      }
    }
  }

  private ClientHttpResponse response() {
    return Objects.requireNonNull(response);
  }

  /**
   * Spring's body cannot be closed until Reactor's event loop has subscribed it. A subscriber keeps
   * its first subscription and cancels a later one, so with this the real one ends either way.
   */
  private static final class NoSubscription implements Flow.Subscription {
    @Override
    public void request(long items) {}

    @Override
    public void cancel() {}
  }

  private final class Body extends InputStream {
    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      return block(
          () ->
              spare == null
                  ? clientsBody().read(into, offset, length)
                  : spare.read(clientsBody(), into, offset, length));
    }

    @Override
    public int available() throws IOException {
      return block(() -> clientsBody().available());
    }

    @Override
    public void close() throws IOException {
      if (closed) {
        release();
      } else if (exchange.hop().failure() == null) {
        block(
            () -> {
              clientsBody().close();
              return this;
            });
      }
    }
  }
}
