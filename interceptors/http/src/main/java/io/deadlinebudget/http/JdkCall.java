package io.deadlinebudget.http;

import io.deadlinebudget.event.Verdict;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * One exchange of the JDK's client. Cancelling the client's future stops it until the response is
 * handed over, and a {@link BodyRelay} stops the body after that.
 *
 * <p>The caller's thread sends. The client's threads and the hop's then race to complete the
 * result, and the first one counts.
 */
final class JdkCall<T> {
  private static final Duration LEAST_TIMEOUT = Duration.ofMillis(1);

  /** The JDK's timers count whole milliseconds, and so may fire this much early. */
  private static final Duration TIMER_SLACK = Duration.ofMillis(2);

  /** How long we wait for the JDK's timer, which starts a little after the hop's. */
  private static final long GRACE_MILLIS = 25;

  private final OutboundExchange exchange;
  private final CompletableFuture<HttpResponse<T>> result = new Cancelling<>();
  private volatile @Nullable CompletableFuture<?> sent;
  private volatile @Nullable BodyRelay<T> relay;

  /** When the request's timeout runs out, by {@link System#nanoTime}, if it is the budget's. */
  private volatile @Nullable Long timeoutAt;

  JdkCall(OutboundExchange exchange) {
    this.exchange = exchange;
  }

  CompletableFuture<HttpResponse<T>> send(
      HttpClient client,
      HttpRequest request,
      BodyHandler<T> handler,
      @Nullable PushPromiseHandler<T> pushes) {
    if (exchange.hop().failure() != null) {
      return CompletableFuture.failedFuture(new CompletionException(failure()));
    }
    CompletableFuture<HttpResponse<T>> response;
    try {
      HttpRequest budgeted = budgeted(request);
      exchange.hop().reached(Verdict.Stage.WAITING);
      response = client.sendAsync(budgeted, head -> subscribe(handler, head), pushes);
    } catch (RuntimeException refused) {
      exchange.failed(refused);
      throw refused;
    }
    sent = response;
    var unused = response.whenComplete(this::completed);
    exchange.hop().onCut(this::cut);
    return result;
  }

  private HttpRequest budgeted(HttpRequest request) {
    Map<String, @Nullable String> changes = new HashMap<>();
    exchange.writeHeaders(
        OutboundExchange.hostOf(request.uri()),
        name -> request.headers().firstValue(name).orElse(null),
        (name, value) -> changes.put(name.toLowerCase(Locale.ROOT), value));
    HttpRequest.Builder builder =
        HttpRequest.newBuilder(
            request, (name, value) -> !changes.containsKey(name.toLowerCase(Locale.ROOT)));
    changes.forEach(
        (name, value) -> {
          if (value != null) {
            builder.header(name, value);
          }
        });

    // Only the exception of its own timeout says whether the JDK's client had a connection.
    Duration left = exchange.hop().timeout().orElse(null);
    if (left != null && request.timeout().filter(own -> own.compareTo(left) < 0).isEmpty()) {
      builder.timeout(left.compareTo(LEAST_TIMEOUT) < 0 ? LEAST_TIMEOUT : left);
      timeoutAt = System.nanoTime() + left.toNanos();
      exchange.hop().onTimeUp(this::timeUp);
    }
    return builder.build();
  }

  private void timeUp() {
    if (relay == null) {
      SpareThreads.executeAfter(GRACE_MILLIS, exchange.hop()::expire);
    } else {
      exchange.hop().expire();
    }
  }

  private BodySubscriber<T> subscribe(BodyHandler<T> handler, HttpResponse.ResponseInfo head) {
    exchange.responded(head.statusCode(), name -> head.headers().firstValue(name).orElse(null));
    BodyRelay<T> body = new BodyRelay<>(handler.apply(head), this::broke);
    relay = body;
    if (exchange.hop().failure() != null) {
      body.abort(failure());
    }
    return body;
  }

  private void completed(@Nullable HttpResponse<T> response, @Nullable Throwable thrown) {
    if (thrown != null) {
      broke(
          thrown instanceof CompletionException && thrown.getCause() != null
              ? thrown.getCause()
              : thrown);
      return;
    }
    BodyRelay<T> body = relay;
    if (body == null || body.arrived().isDone()) {
      exchange.end();
    } else {
      var unused = body.arrived().thenRun(exchange::end);
      // The relay reads ahead from the start.
      exchange.hop().handOver(() -> {});
    }
    if (exchange.hop().failure() == null) {
      result.complete(response);
    }
  }

  /** Ends an exchange that failed in the client, and returns what the application is told. */
  private Throwable broke(Throwable thrown) {
    if (thrown instanceof HttpTimeoutException && isOurTimeout()) {
      if (thrown instanceof HttpConnectTimeoutException) {
        exchange.hop().reached(Verdict.Stage.CONNECTING);
      }
      exchange.hop().expire();
    }
    Throwable told = exchange.failed(thrown) == null ? thrown : failure();
    result.completeExceptionally(new CompletionException(told));
    return told;
  }

  /** The client's connect timeout throws the same exception, and may be the shorter one. */
  private boolean isOurTimeout() {
    Long at = timeoutAt;
    return at != null && at - System.nanoTime() <= TIMER_SLACK.toNanos();
  }

  private void cut() {
    abort(failure());
    result.completeExceptionally(new CompletionException(failure()));
  }

  private void abort(IOException reason) {
    // The relay is first, or its reader would get the client's error in place of the reason.
    BodyRelay<T> body = relay;
    if (body != null) {
      body.abort(reason);
    }
    Objects.requireNonNull(sent).cancel(true);
  }

  /** Returns the exception for a hop that has been cut, in the JDK's own types. */
  private IOException failure() {
    StatusRuntimeException reason = Objects.requireNonNull(exchange.hop().failure());
    Verdict verdict = Verdict.from(reason).orElse(null);
    if (verdict == null) {
      return new IOException(reason.getMessage(), reason);
    }
    IOException timeout =
        verdict.stage() == Verdict.Stage.CONNECTING
            ? new HttpConnectTimeoutException(reason.getMessage())
            : new HttpTimeoutException(reason.getMessage());
    timeout.initCause(reason);
    return timeout;
  }

  /** As with the JDK's own future, cancelling it or any stage made from it stops the exchange. */
  private final class Cancelling<U> extends CompletableFuture<U> {
    @Override
    public <V> CompletableFuture<V> newIncompleteFuture() {
      return new Cancelling<>();
    }

    @Override
    public boolean cancel(boolean interrupt) {
      boolean underWay = !result.isDone();
      boolean cancelled = super.cancel(interrupt);
      if (underWay && interrupt) {
        exchange.end();
        abort(new IOException("the request was cancelled"));
      }
      return cancelled;
    }
  }
}
