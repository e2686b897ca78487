package io.deadlinebudget.spring.clients;

import static io.deadlinebudget.fixture.Caller.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.HttpPeer;
import io.deadlinebudget.http.ClientOptions;
import io.grpc.Context;
import io.grpc.Status;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.http.client.reactive.ClientHttpConnectorBuilder;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@Timeout(30)
class WebClientTest {
  enum Connector {
    REACTOR(ClientHttpConnectorBuilder.reactor()),
    JDK(ClientHttpConnectorBuilder.jdk());

    @SuppressWarnings("ImmutableEnumChecker") // Tests share the clients, which are slow to start.
    final WebClient client;

    Connector(ClientHttpConnectorBuilder<?> builder) {
      client =
          WebClient.builder()
              .clientConnector(builder.build())
              .filter(new BudgetExchangeFilter(ClientOptions.defaults()))
              .build();
    }
  }

  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  private WebClient.ResponseSpec get(Connector connector, String path) {
    return connector.client.get().uri(peer.uri(path)).retrieve();
  }

  private static Verdict.Stage stageOf(Throwable thrown) {
    return Verdict.from(thrown).orElseThrow().stage();
  }

  @ParameterizedTest
  @EnumSource
  void aHealthyCallIsWhole(Connector connector) throws Exception {
    String body = caller.call(get(connector, "/bytes/100000").bodyToMono(String.class)::block);
    caller.call(get(connector, "/bytes/10").toBodilessEntity()::block);

    assertThat(body.equals(HttpPeer.text(100_000))).isTrue();
    assertThat(peer.next().headers()).containsKeys("grpc-timeout", "deadline-budget-caller");
    assertThat(caller.heard.awaitEnded(Hop.Kind.SCOPE, 2))
        .allMatch(ended -> ended.outcome().code() == Status.Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aDrippingBodyEndsWithTheBudget(Connector connector) throws Exception {
    CountDownLatch reading = new CountDownLatch(1);
    Flux<String> lines = get(connector, "/drip").bodyToFlux(String.class);
    Future<?> work = caller.start(lines.doOnNext(line -> reading.countDown())::blockLast);
    reading.await();
    caller.spendAll();

    assertThat(stageOf(failureOf(work))).isEqualTo(Verdict.Stage.RUNNING);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void theBudgetOfTheReactorContextEndsAWait(Connector connector) throws Exception {
    Context request = caller.budgets.open("request", Caller.MINUTE).leave();
    Future<String> work =
        get(connector, "/hang")
            .bodyToMono(String.class)
            .contextWrite(context -> context.put(Context.class, request))
            .toFuture();
    HttpPeer.Seen seen = peer.next();
    caller.spendAll();

    assertThat(failureOf(work)).isInstanceOf(WebClientRequestException.class);
    assertThat(stageOf(failureOf(work))).isEqualTo(Verdict.Stage.WAITING);
    assertThat(seen.awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aReaderThatStopsEarlyFreesTheConnection(Connector connector) throws Exception {
    String first = caller.call(get(connector, "/drip").bodyToFlux(String.class)::blockFirst);

    assertThat(first).isEqualTo("x");
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @Test
  void aPipelineThatKeepsTheContextOfAnAnsweredRequestIsNotRefused() throws Exception {
    Context answered = caller.call(Context::current);
    caller.advance(120_000);

    Mono<String> audit = get(Connector.REACTOR, "/bytes/1").bodyToMono(String.class);

    assertThat(audit.contextWrite(context -> context.put(Context.class, answered)).block())
        .isEqualTo("0");
  }

  @ParameterizedTest
  @EnumSource
  void aBodyThatIsNeverReadIsFreedAtTheDeadline(Connector connector) throws Exception {
    Flux<String> body =
        caller.call(get(connector, "/drip").toEntityFlux(String.class)::block).getBody();
    caller.spendAll();

    assertThat(peer.next().awaitClosed()).isTrue();
    assertThat(stageOf(catchThrowable(body::blockLast))).isEqualTo(Verdict.Stage.RUNNING);
  }

  @Test
  void aConnectIsToldFromAResponse() throws Exception {
    Mono<?> call =
        Connector.REACTOR.client.get().uri(peer.unconnectable()).retrieve().toBodilessEntity();
    Future<?> work = caller.call(call::toFuture);
    caller.spendAll();

    assertThat(stageOf(failureOf(work))).isEqualTo(Verdict.Stage.CONNECTING);
  }

  @Test
  void nothingIsSentOnceTheBudgetIsSpent() {
    Future<?> work =
        caller.start(
            () -> {
              caller.spendAll();
              return get(Connector.REACTOR, "/bytes/1").toBodilessEntity().block();
            });

    assertThat(stageOf(failureOf(work))).isEqualTo(Verdict.Stage.NOT_STARTED);
    assertThat(peer.seen).isEmpty();
  }

  @Test
  void aCallThatIsNotAwaitedSurvivesItsHandler() throws Exception {
    Future<String> work =
        caller.call(get(Connector.REACTOR, "/later").bodyToMono(String.class)::toFuture);
    peer.release.countDown();

    assertThat(work.get()).isEqualTo("ok");
  }

  @Test
  void aSubscriberThatCancelsEndsTheHop() throws Exception {
    Future<?> work = caller.call(get(Connector.REACTOR, "/hang").toBodilessEntity()::toFuture);
    HttpPeer.Seen seen = peer.next();
    work.cancel(true);

    assertThat(caller.outcome().code()).isEqualTo(Status.Code.CANCELLED);
    assertThat(seen.awaitClosed()).isTrue();
  }
}
