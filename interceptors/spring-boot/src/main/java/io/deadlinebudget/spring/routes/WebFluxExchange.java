package io.deadlinebudget.spring.routes;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.deadlinebudget.spi.InboundRequest;
import io.deadlinebudget.spi.InboundRequest.Failure;
import io.grpc.Context;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.ErrorResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * One WebFlux request within its budget. At the deadline its handler is cancelled and it is
 * answered with 504, unless the response is committed or has become a stream. Reactor orders the
 * signals that use the response, and a cancelled handler that runs on no longer reaches it.
 */
final class WebFluxExchange {
  private static final int SERVER_ERROR = 500;
  private static final int GATEWAY_TIMEOUT = 504;

  private final InboundRequest inbound;
  private final ServerWebExchange exchange;
  private final ServerHttpResponse response;
  private final boolean mayStream;

  private final boolean streaming;

  /** Whether the handler has begun to stream, though perhaps with no event yet. */
  private volatile boolean becameAStream;

  private volatile boolean cut;

  /** The code of a failure that the response's status does not show. */
  private volatile Status.@Nullable Code failedWith;

  WebFluxExchange(InboundRequest inbound, ServerWebExchange exchange, Route.Streams streams) {
    this.inbound = inbound;
    this.exchange = exchange;
    this.response = exchange.getResponse();
    this.mayStream = streams != Route.Streams.NEVER;
    this.streaming = streams == Route.Streams.ALWAYS;
  }

  Mono<Void> serve(WebFilterChain chain) {
    response.beforeCommit(
        () -> Mono.fromRunnable(() -> inbound.responseStarted(InboundRequest.codeOf(status()))));
    CompletableFuture<Boolean> admitted = inbound.admitted().toCompletableFuture();
    Mono<Boolean> decision = Mono.fromFuture(admitted);
    // A wait ends on a thread that has other requests to start, so the handler must not run there.
    return (admitted.isDone() ? decision : decision.publishOn(Schedulers.parallel()))
        .flatMap(runs -> runs ? run(chain) : answer(inbound.explain(null)))
        // Spring stops its observation at these signals, so the verdict must be known before them.
        .doOnTerminate(() -> end(false))
        .doOnCancel(() -> end(true));
  }

  private Mono<Void> run(WebFilterChain chain) {
    if (streaming) {
      inbound.responseStarted(Status.Code.OK); // Its first event may be long in coming.
    }
    Mono<Boolean> answered =
        Mono.defer(() -> chain.filter(exchange.mutate().response(new Watched()).build()))
            .contextWrite(reactor -> reactor.put(Context.class, inbound.context()))
            .thenReturn(true);
    return Mono.firstWithSignal(answered, overdue())
        .flatMap(inTime -> inTime ? replacementOr(Mono.empty(), Mono.empty()) : cut())
        .onErrorResume(this::failed);
  }

  /** Emits false at the deadline, unless the response has begun. */
  private Mono<Boolean> overdue() {
    return Mono.create(
        sink -> {
          Context.CancellationListener listener =
              unused -> {
                if (!response.isCommitted() && !becameAStream) {
                  cut = true;
                  sink.success(false);
                }
              };
          sink.onDispose(() -> inbound.context().removeListener(listener));
          inbound.context().addListener(listener, Runnable::run);
        });
  }

  /**
   * A handler may have begun its response just before it was cancelled. That must not look whole.
   */
  private Mono<Void> cut() {
    return response.isCommitted()
        ? Mono.error(Status.DEADLINE_EXCEEDED.asException())
        : answer(inbound.explain(null));
  }

  private Mono<Void> failed(Throwable thrown) {
    Failure failure = inbound.explain(thrown);
    // An exception with a status of its own, such as 404, is the handler's choice.
    int chosen = thrown instanceof ErrorResponse own ? own.getStatusCode().value() : SERVER_ERROR;
    if (!response.isCommitted()) {
      if (chosen == SERVER_ERROR && failure.code() != Status.Code.UNKNOWN) {
        return answer(failure);
      } else if (chosen >= SERVER_ERROR) {
        failure.headers().forEach(response.getHeaders()::set);
      }
    }
    failedWith = chosen == SERVER_ERROR ? failure.code() : InboundRequest.codeOf(chosen);
    return Mono.error(thrown);
  }

  /** Sends the handler's {@code own} answer, or discards it if it is a 500 that a limit caused. */
  private Mono<Void> replacementOr(Mono<Void> own, Mono<Void> discard) {
    if (response.isCommitted() || status() < SERVER_ERROR) {
      return own;
    }
    Throwable noted = WebFluxFailures.notedOn(exchange);
    boolean saysTimeout = noted == null && status() == GATEWAY_TIMEOUT;
    Failure failure = inbound.explain(saysTimeout ? Status.DEADLINE_EXCEEDED.asException() : noted);
    if (status() == SERVER_ERROR && failure.code() != Status.Code.UNKNOWN) {
      return discard.then(Mono.defer(() -> answer(failure)));
    }
    failure.headers().forEach(response.getHeaders()::set);
    return own;
  }

  private Mono<Void> answer(Failure failure) {
    byte[] body = failure.problem().getBytes(US_ASCII);
    HttpHeaders headers = response.getHeaders();
    headers.clearContentHeaders();
    List.of(
            HttpHeaders.CACHE_CONTROL,
            HttpHeaders.ETAG,
            HttpHeaders.EXPIRES,
            HttpHeaders.LAST_MODIFIED)
        .forEach(headers::remove);
    failure.headers().forEach(headers::set);
    headers.setContentType(MediaType.APPLICATION_PROBLEM_JSON);
    headers.setContentLength(body.length);
    response.setRawStatusCode(failure.httpStatus());
    return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
  }

  /** A caller may close the connection as soon as it has a whole answer, which cancels this too. */
  private void end(boolean cancelled) {
    boolean callerLeft = cancelled && (streaming || becameAStream || !response.isCommitted());
    Status.Code failed = failedWith;
    inbound.end(
        callerLeft
            ? Status.Code.CANCELLED
            : failed != null ? failed : InboundRequest.codeOf(status()));
  }

  private int status() {
    HttpStatusCode status = response.getStatusCode();
    return status == null ? 200 : status.value();
  }

  /** Sees a 500 that one of the application's exception handlers has made of a timeout. */
  private final class Watched extends ServerHttpResponseDecorator {
    Watched() {
      super(response);
    }

    @Override
    public HttpHeaders getHeaders() {
      return cut ? new HttpHeaders() : super.getHeaders();
    }

    @Override
    public boolean setStatusCode(@Nullable HttpStatusCode status) {
      return !cut && super.setStatusCode(status);
    }

    @Override
    public boolean setRawStatusCode(@Nullable Integer status) {
      return !cut && super.setRawStatusCode(status);
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
      Mono<Void> discard = Flux.from(body).doOnNext(DataBufferUtils::release).then();
      return cut ? discard : replacementOr(Mono.defer(() -> super.writeWith(body)), discard);
    }

    /** Spring writes this way only the media types that stream. */
    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
      if (mayStream) {
        becameAStream = true;
        inbound.responseStarted(Status.Code.OK);
      }
      return super.writeAndFlushWith(body);
    }

    @Override
    public Mono<Void> setComplete() {
      return cut ? Mono.empty() : replacementOr(Mono.defer(super::setComplete), Mono.empty());
    }
  }
}
