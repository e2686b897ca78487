package example.shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** Stands in for the carrier's HTTP service, and can be told to send its body slowly. */
final class Carrier implements AutoCloseable {
  private static final Duration DRIP = Duration.ofMillis(20);

  /** How long each body takes, with a space at every drip so that no read timeout fires. */
  volatile Duration bodyTakes = Duration.ZERO;

  final AtomicInteger bodiesUnderWay = new AtomicInteger();

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final HttpServer server;

  Carrier() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/shipments/", this::answer);
    server.setExecutor(threads);
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private void answer(HttpExchange exchange) throws IOException {
    long drips = bodyTakes.dividedBy(DRIP);
    bodiesUnderWay.incrementAndGet();
    try (exchange;
        OutputStream body = exchange.getResponseBody()) {
      exchange.sendResponseHeaders(200, 0);
      body.write("shipped".getBytes(UTF_8));
      for (long drip = 0; drip < drips; drip++) {
        body.write(' ');
        body.flush();
        Thread.sleep(DRIP.toMillis());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      bodiesUnderWay.decrementAndGet();
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
