package io.deadlinebudget.http;

import io.grpc.Context;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.ProxySelector;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** Sends under the current budget, and passes everything else on to its client. Thread-safe. */
final class JdkClient extends HttpClient {
  private final HttpClient client;
  private final ClientOptions options;

  /** A client that is wrapped again takes the later options. */
  JdkClient(HttpClient client, ClientOptions options) {
    this.client = client instanceof JdkClient wrapped ? wrapped.client : client;
    this.options = options;
  }

  @Override
  public <T> HttpResponse<T> send(HttpRequest request, BodyHandler<T> handler)
      throws IOException, InterruptedException {
    OutboundExchange exchange = start(request, handler);
    if (exchange == null) {
      return client.send(request, handler);
    }
    CompletableFuture<HttpResponse<T>> response =
        new JdkCall<T>(exchange).send(client, request, handler, null);
    try {
      return response.get();
    } catch (InterruptedException interrupted) {
      response.cancel(true);
      throw interrupted;
    } catch (ExecutionException failed) {
      // These are the types that the JDK's own send throws.
      Throwable cause = Objects.requireNonNull(failed.getCause());
      if (cause instanceof IllegalArgumentException || cause instanceof SecurityException) {
        throw (RuntimeException) cause;
      }
      IOException thrown =
          cause instanceof IOException io ? io : new IOException(cause.getMessage(), cause);
      thrown.addSuppressed(new Exception("the request was sent from here"));
      throw thrown;
    }
  }

  @Override
  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest request, BodyHandler<T> handler) {
    return sendAsync(request, handler, null);
  }

  @Override
  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest request, BodyHandler<T> handler, @Nullable PushPromiseHandler<T> pushes) {
    OutboundExchange exchange = start(request, handler);
    return exchange == null
        ? client.sendAsync(request, handler, pushes)
        : new JdkCall<T>(exchange).send(client, request, handler, pushes);
  }

  private @Nullable OutboundExchange start(HttpRequest request, BodyHandler<?> handler) {
    Objects.requireNonNull(handler, "handler");
    return OutboundExchange.start(
        Context.current(), OutboundExchange.hostOf(request.uri()), options);
  }

  @Override
  public Optional<CookieHandler> cookieHandler() {
    return client.cookieHandler();
  }

  @Override
  public Optional<Duration> connectTimeout() {
    return client.connectTimeout();
  }

  @Override
  public Redirect followRedirects() {
    return client.followRedirects();
  }

  @Override
  public Optional<ProxySelector> proxy() {
    return client.proxy();
  }

  @Override
  public SSLContext sslContext() {
    return client.sslContext();
  }

  @Override
  public SSLParameters sslParameters() {
    return client.sslParameters();
  }

  @Override
  public Optional<Authenticator> authenticator() {
    return client.authenticator();
  }

  @Override
  public Version version() {
    return client.version();
  }

  @Override
  public Optional<Executor> executor() {
    return client.executor();
  }

  @Override
  public WebSocket.Builder newWebSocketBuilder() {
    return client.newWebSocketBuilder();
  }

  // From Java 21 on, the five methods below override those of HttpClient, which do nothing.

  public void shutdown() {
    callUninterrupted("shutdown", void.class);
  }

  public void shutdownNow() {
    callUninterrupted("shutdownNow", void.class);
  }

  public void close() {
    callUninterrupted("close", void.class);
  }

  public boolean isTerminated() {
    return Boolean.TRUE.equals(callUninterrupted("isTerminated", boolean.class));
  }

  public boolean awaitTermination(Duration patience) throws InterruptedException {
    MethodType type = MethodType.methodType(boolean.class, Duration.class);
    return Boolean.TRUE.equals(call("awaitTermination", type, patience));
  }

  private @Nullable Object callUninterrupted(String name, Class<?> result) {
    try {
      return call(name, MethodType.methodType(result));
    } catch (InterruptedException undeclared) {
      throw new IllegalStateException(undeclared);
    }
  }

  private @Nullable Object call(String name, MethodType type, Object... arguments)
      throws InterruptedException {
    try {
      return MethodHandles.publicLookup()
          .findVirtual(HttpClient.class, name, type)
          .bindTo(client)
          .invokeWithArguments(arguments);
    } catch (NoSuchMethodException beforeJava21) {
      // A container such as Spring finds close() by reflection, and calls it on any version.
      return null;
    } catch (InterruptedException | RuntimeException | Error thrown) {
      throw thrown;
    } catch (Throwable undeclared) {
      throw new IllegalStateException(undeclared);
    }
  }
}
