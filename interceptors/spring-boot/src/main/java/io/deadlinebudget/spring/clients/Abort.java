package io.deadlinebudget.spring.clients;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.spi.OutboundHop;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import org.apache.hc.core5.concurrent.Cancellable;
import org.apache.hc.core5.http.protocol.HttpCoreContext;
import org.eclipse.jetty.client.Request;
import org.jspecify.annotations.Nullable;
import org.springframework.http.client.ClientHttpRequest;

/**
 * How to stop a blocking request from another thread, which differs for each client.
 *
 * @param disconnect closes the request's connection. Null means that an interrupt must do, as it
 *     does for the JDK's client and for Reactor Netty
 * @param spare waits for the body, where a disconnect would not wake its reader
 */
record Abort(@Nullable Runnable disconnect, @Nullable SpareThread spare) {
  private static final Abort BY_INTERRUPT = new Abort(null, null);

  /** Also has the hop told whether it has a connection, where the client shows that. */
  static Abort of(ClientHttpRequest wrapped, OutboundHop hop) {
    ClientHttpRequest request = innermost(wrapped);
    // By name, since the classes of a client that the application lacks cannot be loaded.
    String type = request.getClass().getSimpleName();
    if (type.equals("JdkClientHttpRequest") || type.equals("ReactorClientHttpRequest")) {
      return BY_INTERRUPT;
    }
    if (type.equals("HttpComponentsClientHttpRequest")
        && SpringFields.read(request, "httpRequest") instanceof Cancellable apache) {
      if (SpringFields.read(request, "httpContext") instanceof HttpCoreContext context) {
        hop.onTimeUp(
            () -> {
              if (context.getEndpointDetails() == null) {
                hop.reached(Verdict.Stage.CONNECTING);
              }
              hop.expire();
            });
      }
      return new Abort(apache::cancel, null);
    }
    if (type.equals("JettyClientHttpRequest")
        && SpringFields.read(request, "request") instanceof Request jetty) {
      hop.reached(Verdict.Stage.CONNECTING);
      jetty.onRequestBegin(connected -> hop.reached(Verdict.Stage.WAITING));
      return new Abort(
          () -> {
            var unused = jetty.abort(new CancellationException("the budget has ended"));
          },
          null);
    }
    if (SpringFields.read(request, "connection") instanceof HttpURLConnection connection) {
      return of(connection, hop.timeout().orElse(null));
    }
    Warnings.unknownRequest(request.getClass());
    return BY_INTERRUPT;
  }

  private static Abort of(HttpURLConnection connection, @Nullable Duration left) {
    // It waits for a read that is under way, and two at once would trip over each other.
    Runnable disconnect =
        () ->
            SpareThread.POOL.execute(
                () -> {
                  synchronized (connection) {
                    connection.disconnect();
                  }
                });
    if (left == null) {
      return new Abort(disconnect, null); // No timeout would end a read that was left behind.
    }
    shortenTimeouts(connection, left);
    return new Abort(disconnect, new SpareThread());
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
