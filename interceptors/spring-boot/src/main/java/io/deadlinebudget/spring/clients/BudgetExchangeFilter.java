package io.deadlinebudget.spring.clients;

import io.deadlinebudget.Budget;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.http.ClientOptions;
import io.deadlinebudget.http.OutboundExchange;
import io.grpc.Context;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.Scannable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.publisher.Sinks;

/**
 * Ends each of a WebClient's exchanges with the budget, the body included. The budget is that of
 * the Reactor context, or else the one that is current at the subscription. Thread-safe.
 */
record BudgetExchangeFilter(ClientOptions options) implements ExchangeFilterFunction {
  @Override
  public Mono<ClientResponse> filter(ClientRequest request, ExchangeFunction next) {
    return Mono.deferContextual(
        view -> {
          Context context =
              view.<Context>getOrEmpty(Context.class)
                  .map(BudgetExchangeFilter::handedOff)
                  .orElseGet(Context::current);
          String host = OutboundExchange.hostOf(request.url());
          OutboundExchange exchange = OutboundExchange.start(context, host, options);
          return exchange == null
              ? next.exchange(request)
              : new Call(exchange, request).send(host, next);
        });
  }

  /** A pipeline may keep its Reactor context long after the request has been answered. */
  private static Context handedOff(Context captured) {
    Context previous = captured.attach();
    try {
      return Budget.current().handOff();
    } finally {
      captured.detach(previous);
    }
  }

  /**
   * Spring's JDK connector shares its body through an operator that passes no cancellation on, so
   * the connection would stay open. This cancels the JDK's own subscription at the top of the
   * chain.
   */
  private static Flux<DataBuffer> closedOnCancel(Flux<DataBuffer> body) {
    return Flux.defer(
        () -> {
          AtomicReference<Subscription> nearest = new AtomicReference<>();
          return body.doOnSubscribe(nearest::set)
              .doFinally(
                  signal -> {
                    if (signal == SignalType.CANCEL) {
                      cancelJdkSource(nearest.get());
                    }
                  });
        });
  }

  private static void cancelJdkSource(@Nullable Subscription nearest) {
    Object source = nearest;
    while (source instanceof Scannable operator) {
      source = operator.scanUnsafe(Scannable.Attr.PARENT);
    }
    if (source instanceof Flow.Subscriber<?> && source instanceof Subscription ofTheJdk) {
      ofTheJdk.cancel();
    }
  }

  /** One subscription's exchange. The client's threads and the hop's race, and the first counts. */
  private static final class Call {
    private final OutboundExchange exchange;
    private final ClientRequest request;
    private final Sinks.Empty<Void> cut = Sinks.empty();
    private volatile boolean responded;

    Call(OutboundExchange exchange, ClientRequest request) {
      this.exchange = exchange;
      this.request = request;
    }

    Mono<ClientResponse> send(String host, ExchangeFunction next) {
      if (exchange.hop().failure() != null) {
        return failureIfCut();
      }
      ClientRequest budgeted =
          ClientRequest.from(request)
              .headers(headers -> BudgetRequest.writeHeaders(exchange, host, headers))
              // Reactor Netty asks for the body once it has a connection, and others at once.
              .body(
                  (message, context) ->
                      Mono.defer(
                          () -> {
                            exchange.hop().reached(Verdict.Stage.WAITING);
                            return request.body().insert(message, context);
                          }))
              .build();
      exchange.hop().reached(Verdict.Stage.CONNECTING);
      exchange.hop().onCut(cut::tryEmitEmpty);
      return Mono.defer(() -> next.exchange(budgeted))
          .takeUntilOther(cut.asMono())
          .map(this::watched)
          .onErrorMap(thrown -> exchange.failed(thrown) == null ? thrown : requestFailure())
          .switchIfEmpty(Mono.defer(this::failureIfCut))
          .doFinally(
              signal -> {
                if (!responded) {
                  exchange.end();
                }
              });
    }

    private ClientResponse watched(ClientResponse response) {
      exchange.responded(
          response.statusCode().value(), response.headers().asHttpHeaders()::getFirst);
      responded = true;
      return response.mutate().body(body -> watched(closedOnCancel(body))).build();
    }

    private Flux<DataBuffer> watched(Flux<DataBuffer> body) {
      AtomicBoolean taken = new AtomicBoolean();
      exchange.hop().handOver(() -> {});
      // Only a subscriber that cancels can free the connection of a body that nobody reads.
      exchange
          .hop()
          .onCut(
              () -> {
                if (!taken.getAndSet(true)) {
                  body.subscribe(DataBufferUtils::release, superseded -> {}).dispose();
                }
              });
      // WebClient subscribes again to release a body, which must not end the first reader's hop.
      return Flux.defer(() -> taken.getAndSet(true) ? bodyFailureOr(body) : untilCut(body));
    }

    private Flux<DataBuffer> untilCut(Flux<DataBuffer> body) {
      return body.takeUntilOther(cut.asMono())
          .onErrorMap(thrown -> Objects.requireNonNullElse(exchange.failed(thrown), thrown))
          .doOnComplete(exchange::end)
          .concatWith(Flux.defer(() -> bodyFailureOr(Flux.empty())))
          .doOnCancel(exchange::end);
    }

    private Flux<DataBuffer> bodyFailureOr(Flux<DataBuffer> otherwise) {
      IOException failure = exchange.failure();
      return failure == null ? otherwise : Flux.error(failure);
    }

    private Mono<ClientResponse> failureIfCut() {
      return exchange.hop().failure() == null ? Mono.empty() : Mono.error(requestFailure());
    }

    private WebClientRequestException requestFailure() {
      return new WebClientRequestException(
          Objects.requireNonNull(exchange.failure()),
          request.method(),
          request.url(),
          request.headers());
    }
  }
}
