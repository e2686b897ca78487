package io.deadlinebudget.http;

import io.deadlinebudget.event.Verdict;
import io.grpc.Context;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import okhttp3.Call;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.ForwardingSource;
import okio.Okio;
import okio.Source;
import okio.Timeout;

/**
 * Cancels an OkHttp call when its hop is cut. OkHttp's own timeouts cannot do that: one for a read
 * starts again with each byte, and that for the call is fixed before interceptors run. Thread-safe.
 */
final class OkHttpInterceptor implements Interceptor {
  /** Runs once there is a connection, and again for each redirect, which may lead to any host. */
  static final Interceptor ON_THE_WIRE = OkHttpInterceptor::send;

  private final ClientOptions options;

  /** An enqueued call is intercepted on the dispatcher's thread, which has no Context. */
  private final Map<Call, Context> origins = Collections.synchronizedMap(new WeakHashMap<>());

  OkHttpInterceptor(ClientOptions options) {
    this.options = options;
  }

  /** Call it on the thread that makes the call. */
  void created(Call call) {
    if (!Context.current().equals(Context.ROOT)) {
      origins.put(call, Context.current());
    }
  }

  @Override
  public Response intercept(Chain chain) throws IOException {
    Request request = chain.request();
    Context context = Context.current();
    if (context.equals(Context.ROOT)) {
      context = origins.getOrDefault(chain.call(), context);
    }
    // An upgraded connection, such as a WebSocket, is meant to last beyond any request.
    OutboundExchange exchange =
        request.header("Upgrade") != null
            ? null
            : OutboundExchange.start(context, request.url().host(), options);
    if (exchange == null) {
      return chain.proceed(request);
    }
    exchange.check();
    exchange.hop().reached(Verdict.Stage.CONNECTING);
    exchange.hop().onCut(chain.call()::cancel);
    Response response;
    try {
      response = chain.proceed(request.newBuilder().tag(OutboundExchange.class, exchange).build());
    } catch (IOException | RuntimeException | Error thrown) {
      IOException cut = exchange.failed(thrown);
      if (cut != null) {
        throw cut;
      }
      throw thrown;
    }
    exchange.responded(response.code(), response::header);
    ResponseBody body = Objects.requireNonNull(response.body());
    if (body.contentLength() == 0) {
      exchange.end();
      return response;
    }
    Source source =
        new ForwardingSource(Okio.source(exchange.handOver(body.byteStream()))) {
          /** The application may set a timeout of its own on the body. */
          @Override
          public Timeout timeout() {
            return body.source().timeout();
          }
        };
    ResponseBody watched =
        ResponseBody.create(Okio.buffer(source), body.contentType(), body.contentLength());
    return response.newBuilder().body(watched).build();
  }

  private static Response send(Chain chain) throws IOException {
    Request request = chain.request();
    OutboundExchange exchange = request.tag(OutboundExchange.class);
    if (exchange == null) {
      return chain.proceed(request);
    }
    Request.Builder sent = request.newBuilder();
    exchange.writeHeaders(
        request.url().host(),
        request::header,
        (name, value) -> {
          if (value == null) {
            sent.removeHeader(name);
          } else {
            sent.header(name, value);
          }
        });
    exchange.hop().reached(Verdict.Stage.WAITING);
    return chain.proceed(sent.build());
  }
}
