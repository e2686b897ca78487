package io.deadlinebudget.spring.clients;

import io.deadlinebudget.spi.OutboundHop;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import org.apache.hc.core5.concurrent.Cancellable;
import org.eclipse.jetty.client.Request;
import org.jspecify.annotations.Nullable;
import org.springframework.http.client.ClientHttpRequest;

/** Finds how to stop a blocking request from another thread, which differs for each client. */
final class Abort {
  private Abort() {}

  /**
   * Returns what closes the request's connection. Null means that an interrupt must do, as it does
   * for the JDK's client and for Reactor Netty.
   */
  static @Nullable Runnable of(ClientHttpRequest wrapped, OutboundHop hop) {
    ClientHttpRequest request = innermost(wrapped);
    // By name, since the classes of a client that the application lacks cannot be loaded.
    String type = request.getClass().getSimpleName();
    if (type.equals("JdkClientHttpRequest") || type.equals("ReactorClientHttpRequest")) {
      return null;
    }
    if (type.equals("HttpComponentsClientHttpRequest")
        && SpringFields.read(request, "httpRequest") instanceof Cancellable apache) {
      return apache::cancel;
    }
    if (type.equals("JettyClientHttpRequest")
        && SpringFields.read(request, "request") instanceof Request jetty) {
      return () -> {
        var unused = jetty.abort(new CancellationException("the budget has ended"));
      };
    }
    if (SpringFields.read(request, "connection") instanceof HttpURLConnection connection) {
      Warnings.simpleFactory();
      hop.timeout().ifPresent(left -> shortenTimeouts(connection, left));
      return connection::disconnect;
    }
    Warnings.unknownRequest(request.getClass());
    return null;
  }

  /** Looks through the wrapper of {@code BufferingClientHttpRequestFactory}. */
  private static ClientHttpRequest innermost(ClientHttpRequest request) {
    return SpringFields.read(request, "request") instanceof ClientHttpRequest inner
        ? innermost(inner)
        : request;
  }

  /** A disconnect ends neither a connect nor a read of the body, so timeouts must. */
  private static void shortenTimeouts(HttpURLConnection connection, Duration left) {
    // Rounded up, so that it is never zero, and never fires before the deadline.
    int millis = (int) Math.min(left.toMillis() + 1, Integer.MAX_VALUE);
    connection.setConnectTimeout(shorter(connection.getConnectTimeout(), millis));
    connection.setReadTimeout(shorter(connection.getReadTimeout(), millis));
  }

  private static int shorter(int own, int budget) {
    return own == 0 ? budget : Math.min(own, budget);
  }
}
