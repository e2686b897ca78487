package io.deadlinebudget.spring.clients;

import static io.deadlinebudget.fixture.Caller.failureOf;
import static java.lang.Thread.State.TIMED_WAITING;
import static java.lang.Thread.State.WAITING;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.HttpPeer;
import io.deadlinebudget.http.ClientOptions;
import io.grpc.Status;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.util.EnumSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ReactorClientHttpRequestFactory;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import reactor.netty.http.client.HttpClient;

/** Each request factory that Boot can pick, under the same trouble. */
@Timeout(30)
class RestClientTest {
  enum Factory {
    JDK(ClientHttpRequestFactoryBuilder.jdk()),
    APACHE(ClientHttpRequestFactoryBuilder.httpComponents()),
    JETTY(ClientHttpRequestFactoryBuilder.jetty()),
    REACTOR(ClientHttpRequestFactoryBuilder.reactor()),
    SIMPLE(ClientHttpRequestFactoryBuilder.simple());

    @SuppressWarnings("ImmutableEnumChecker") // Tests share the factories, which are slow to start.
    final ClientHttpRequestFactory factory;

    Factory(ClientHttpRequestFactoryBuilder<?> builder) {
      factory = builder.build();
    }

    RestClient client() {
      return RestClients.following(RestClient.builder(), ClientOptions.defaults())
          .requestFactory(factory)
          .build();
    }
  }

  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  private String text(Factory factory, String path) {
    return factory.client().get().uri(peer.uri(path)).retrieve().body(String.class);
  }

  /** Returns once the first byte has been read. The result says whether an interrupt leaked. */
  private Future<Throwable> startReading(Factory factory, String path) throws InterruptedException {
    CountDownLatch reading = new CountDownLatch(1);
    RestClient.RequestHeadersSpec<?> request = factory.client().get().uri(peer.uri(path));
    Future<Throwable> work =
        caller.start(
            () -> {
              Throwable thrown =
                  catchThrowable(
                      () ->
                          request.exchange(
                              (sent, response) -> {
                                response.getBody().read();
                                reading.countDown();
                                return response.getBody().readAllBytes();
                              }));
              assertThat(Thread.interrupted()).as("an interrupt leaked").isFalse();
              return thrown;
            });
    reading.await();
    return work;
  }

  private static void assertTimedOut(Throwable thrown, Verdict.Stage stage) {
    assertThat(thrown)
        .isInstanceOf(ResourceAccessException.class)
        .hasCauseInstanceOf(SocketTimeoutException.class);
    Verdict verdict = Verdict.from(thrown).orElseThrow();
    assertThat(verdict.method()).isEqualTo("http/127.0.0.1");
    assertThat(verdict.stage()).isEqualTo(stage);
  }

  @ParameterizedTest
  @EnumSource
  void aHealthyCallIsWholeAndKeepsItsConnection(Factory factory) throws Exception {
    assertThat(caller.call(() -> text(factory, "/bytes/500000")).equals(HttpPeer.text(500_000)))
        .isTrue();
    assertThat(caller.outcome().code()).isEqualTo(Status.Code.OK);
    caller.advance(120_000);
    assertThat(text(factory, "/bytes/1")).isEqualTo("0");

    HttpPeer.Seen first = peer.next();
    assertThat(first.headers()).containsKeys("grpc-timeout", "deadline-budget-caller");
    assertThat(first.closed().getCount()).isOne();
    assertThat(peer.next().headers()).doesNotContainKey("grpc-timeout");
  }

  @ParameterizedTest
  @EnumSource
  void aDrippingBodyEndsWithTheBudget(Factory factory) throws Exception {
    Future<Throwable> work = startReading(factory, "/drip");
    caller.spendAll();

    assertTimedOut(work.get(), Verdict.Stage.RUNNING);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = "SIMPLE", mode = EnumSource.Mode.EXCLUDE)
  void aStalledBodyEndsWhenTheCallerLeaves(Factory factory) throws Exception {
    Future<Throwable> work = startReading(factory, "/stall");
    caller.leave();

    assertThat(Status.fromThrowable(work.get()).getCode()).isEqualTo(Status.Code.CANCELLED);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aStalledBodyEndsWithTheBudget(Factory factory) throws Exception {
    Future<Throwable> work = startReading(factory, "/stall");
    caller.spendAll();

    assertTimedOut(work.get(), Verdict.Stage.RUNNING);
  }

  @Test
  void theSimpleFactoryFreesAStalledConnectionByItsReadTimeout() throws Exception {
    try (Budget.Scope request =
        DeadlineBudgets.builder("orders").build().open("request", ofMillis(200))) {
      assertThat(Verdict.from(catchThrowable(() -> text(Factory.SIMPLE, "/stall")))).isPresent();
    }
    // On a busy machine, the budget may end before anything is sent.
    for (HttpPeer.Seen request : peer.seen) {
      assertThat(request.awaitClosed()).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aHostThatNeverAnswersIsLeftWithTheBudget(Factory factory) throws Exception {
    Future<String> work = caller.start(() -> text(factory, "/hang"));
    HttpPeer.Seen request = peer.next();
    caller.spendAll();

    assertTimedOut(failureOf(work), Verdict.Stage.WAITING);
    assertThat(request.awaitClosed()).isTrue();
    assertThat(peer.seen).as("requests that were sent again").isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aConnectEndsWithTheBudget(Factory factory) {
    RestClient client = factory.client();
    try (Budget.Scope request =
        DeadlineBudgets.builder("orders").build().open("request", ofMillis(100))) {
      Throwable thrown =
          catchThrowable(
              () -> client.get().uri(peer.unconnectable()).retrieve().toBodilessEntity());
      assertThat(Verdict.from(thrown)).isPresent();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"APACHE", "JETTY"})
  void aWaitForAConnectionIsToldFromAWaitForTheResponse(Factory kind) throws Exception {
    ClientHttpRequestFactory oneConnection =
        kind == Factory.APACHE
            ? ClientHttpRequestFactoryBuilder.httpComponents()
                .withConnectionManagerCustomizer(pool -> pool.setMaxConnPerRoute(1))
                .build()
            : ClientHttpRequestFactoryBuilder.jetty()
                .withHttpClientCustomizer(client -> client.setMaxConnectionsPerDestination(1))
                .build();
    RestClient client =
        RestClient.builder()
            .requestFactory(BudgetRequestFactory.wrap(oneConnection, ClientOptions.defaults()))
            .build();
    Callable<?> hang = () -> client.get().uri(peer.uri("/hang")).retrieve().toBodilessEntity();
    Future<?> first = caller.start(hang);
    peer.next();
    CompletableFuture<Thread> thread = new CompletableFuture<>();
    Future<?> second =
        caller.start(
            () -> {
              try (Budget.Scope shorter = Budget.current().cap("second", ofSeconds(20))) {
                thread.complete(Thread.currentThread());
                return hang.call();
              }
            });
    while (!EnumSet.of(WAITING, TIMED_WAITING).contains(thread.get().getState())) {
      Thread.sleep(1);
    }

    caller.advance(20_000);
    assertTimedOut(failureOf(second), Verdict.Stage.CONNECTING);
    caller.advance(39_000);
    assertTimedOut(failureOf(first), Verdict.Stage.WAITING);
    ((DisposableBean) oneConnection).destroy();
  }

  @ParameterizedTest
  @EnumSource
  void aDrippingBodyThatIsIgnoredHoldsNobodyPastTheBudget(Factory factory) throws Exception {
    assertThat(ignoreADrippingBody(factory.client())).isEqualTo(200);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @Test
  void aBodyThatIsCutBeforeReactorHasSubscribedToItIsClosed() throws Exception {
    CountDownLatch cut = new CountDownLatch(1);
    HttpClient busyAfterTheHeaders =
        HttpClient.create()
            .doOnResponse(
                (response, connection) ->
                    connection.channel().eventLoop().execute(() -> Handlers.await(cut)));
    RestClient client =
        RestClients.following(RestClient.builder(), ClientOptions.defaults())
            .requestFactory(new ReactorClientHttpRequestFactory(busyAfterTheHeaders))
            .build();

    try {
      assertThat(ignoreADrippingBody(client)).isEqualTo(200);
    } finally {
      cut.countDown();
    }
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  /** Lets the budget run out once the headers have come, and returns the status. */
  private int ignoreADrippingBody(RestClient client) throws Exception {
    CountDownLatch responded = new CountDownLatch(1);
    RestClient.RequestHeadersSpec<?> request = client.get().uri(peer.uri("/drip"));
    Future<Integer> work =
        caller.start(
            () ->
                request.exchange(
                    (sent, response) -> {
                      responded.countDown();
                      return response.getStatusCode().value();
                    }));
    responded.await();
    caller.spendAll();
    return work.get();
  }

  @ParameterizedTest
  @EnumSource
  void aSmallBodyCanBeReadLongAfterItsHandlerHasReturned(Factory factory) throws Exception {
    RestClient.RequestHeadersSpec<?> request = factory.client().get().uri(peer.uri("/bytes/50000"));
    try (InputStream body = caller.call(() -> request.retrieve().body(InputStream.class))) {
      assertThat(caller.outcome().code()).isEqualTo(Status.Code.OK);
      caller.advance(120_000);

      assertThat(new String(body.readAllBytes(), UTF_8).equals(HttpPeer.text(50_000))).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource
  void anUploadIsStreamedAndEndsWithTheBudget(Factory factory) throws Exception {
    StreamingHttpOutputMessage.Body endless =
        out -> {
          while (true) {
            out.write(new byte[8192]);
          }
        };
    RestClient.RequestBodySpec request = factory.client().post().uri(peer.uri("/later"));
    Future<?> work = caller.start(() -> request.body(endless).retrieve().toBodilessEntity());
    assertThat(peer.next().headers()).containsEntry("Transfer-Encoding", "chunked");
    caller.spendAll();

    assertTimedOut(failureOf(work), Verdict.Stage.WAITING);
  }
}
