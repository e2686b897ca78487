package io.deadlinebudget.http;

import io.deadlinebudget.event.Verdict;
import io.grpc.Context;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.logging.Logger;
import okhttp3.Call;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.ForwardingSource;
import okio.Okio;
import okio.Source;
import okio.Timeout;
import org.jspecify.annotations.Nullable;

/**
 * Cancels an OkHttp call when its hop is cut. OkHttp's own timeouts cannot do that: one for a read
 * starts again with each byte, and that for the call is fixed before interceptors run. Thread-safe.
 */
final class OkHttpInterceptor implements Interceptor {
  /** Runs once there is a connection, and again for each redirect, which may lead to any host. */
  static final Interceptor ON_THE_WIRE = OkHttpInterceptor::send;

  private static final Logger logger = Logger.getLogger(OkHttpInterceptor.class.getName());

  private final ClientOptions options;

  /** Whether the client has only this interceptor, and not {@link #ON_THE_WIRE}. */
  private final boolean alone;

  /** The Context in which each call was made. */
  private final Map<Call, Context> origins = Collections.synchronizedMap(new WeakHashMap<>());

  private final AtomicBoolean warned = new AtomicBoolean();

  OkHttpInterceptor(ClientOptions options, boolean alone) {
    this.options = options;
    this.alone = alone;
  }

  /** Call it on the thread that makes the call. */
  void created(Call call) {
    origins.put(call, Context.current());
  }

  @Override
  public Response intercept(Chain chain) throws IOException {
    Request request = chain.request();
    // An upgraded connection, such as a WebSocket, is meant to last beyond any request.
    OutboundExchange exchange =
        request.header("Upgrade") != null
            ? null
            : OutboundExchange.start(contextOf(chain), request.url().host(), options);
    if (exchange == null) {
      // A request that is taken from a response and sent again still has the earlier exchange.
      return chain.proceed(
          request.tag(OutboundExchange.class) == null ? request : tagged(request, null));
    }
    exchange.check();
    exchange.hop().reached(Verdict.Stage.CONNECTING);
    exchange.hop().onCut(chain.call()::cancel);
    Response response;
    try {
      response =
          alone
              ? sendWithHeaders(chain, exchange)
              : OkHttpDns.proceed(chain, tagged(request, exchange), exchange);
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

  /**
   * The Context of a dispatcher's thread is never the one to use. Where the executor passes
   * Contexts on, a call that was queued gets that of the call that made room for it.
   */
  private Context contextOf(Chain chain) {
    Context tagged = chain.request().tag(Context.class);
    if (tagged != null) {
      return tagged;
    }
    // Only the name that OkHttp gives the thread tells an enqueued call from an executed one.
    boolean enqueued = Thread.currentThread().getName().startsWith("OkHttp ");
    if (!enqueued && !Context.current().equals(Context.ROOT)) {
      return Context.current();
    }
    Context origin = origins.get(chain.call());
    if (origin == null && enqueued && !warned.getAndSet(true)) {
      logger.warning(
          "An enqueued OkHttp call has no budget, because its Context is unknown. Pass the finished"
              + " client to BudgetOkHttp.wrap, or give the request"
              + " tag(Context.class, Context.current())");
    }
    return origin == null ? Context.ROOT : origin;
  }

  private static Request tagged(Request request, @Nullable OutboundExchange exchange) {
    return request.newBuilder().tag(OutboundExchange.class, exchange).build();
  }

  private static Response send(Chain chain) throws IOException {
    OutboundExchange exchange = chain.request().tag(OutboundExchange.class);
    return exchange == null ? chain.proceed(chain.request()) : sendWithHeaders(chain, exchange);
  }

  private static Response sendWithHeaders(Chain chain, OutboundExchange exchange)
      throws IOException {
    Request request = chain.request();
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
