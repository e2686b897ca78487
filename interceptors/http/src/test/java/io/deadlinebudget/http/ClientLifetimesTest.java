package io.deadlinebudget.http;

import static io.deadlinebudget.fixture.Caller.failureOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.deadlinebudget.Budget;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.HttpPeer;
import io.grpc.Status;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import okhttp3.Response;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What becomes of an exchange that its handler leaves behind, or gives up. */
@Timeout(30)
class ClientLifetimesTest {
  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  @ParameterizedTest
  @EnumSource(names = {"INPUT_STREAM", "OKHTTP_EXECUTE"})
  void aSmallBodyCanBeReadLongAfterItsHandlerHasReturned(Fetch fetch) throws Exception {
    try (InputStream body = caller.call(() -> fetch.open(peer.uri("/bytes/200000")))) {
      assertThat(caller.outcome().code()).isEqualTo(Status.Code.OK);
      caller.advance(120_000);

      assertThat(new String(body.readAllBytes(), UTF_8).equals(HttpPeer.text(200_000))).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"INPUT_STREAM", "OKHTTP_EXECUTE"})
  void aLargeBodyCanBeReadAfterItsScopeAndItsHandlerHaveEnded(Fetch fetch) throws Exception {
    Callable<InputStream> handler =
        () -> {
          try (Budget.Scope scope = Budget.current().cap("download", ofSeconds(30))) {
            return fetch.open(peer.uri("/bytes/2000000"));
          }
        };
    try (InputStream body = caller.call(handler)) {
      assertThat(new String(body.readAllBytes(), UTF_8).equals(HttpPeer.text(2_000_000))).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"INPUT_STREAM", "OKHTTP_EXECUTE"})
  void aBodyThatIsNeverReadIsFreedAtTheDeadline(Fetch fetch) throws Exception {
    InputStream body = caller.call(() -> fetch.open(peer.uri("/drip")));
    caller.spendAll();

    assertThat(peer.next().awaitClosed()).isTrue();
    assertThat(caller.outcome().code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThatThrownBy(body::readAllBytes).isInstanceOf(fetch.timeout());
  }

  @Test
  void aPublisherWithNoSubscriberIsFreedAtTheDeadline() throws Exception {
    caller.call(() -> Fetch.JDK.send(Fetch.get(peer.uri("/drip")), BodyHandlers.ofPublisher()));
    caller.spendAll();

    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"INPUT_STREAM", "OKHTTP_EXECUTE"})
  void closingABodyEarlyEndsTheHopAndTheConnection(Fetch fetch) throws Exception {
    caller.call(() -> fetch.open(peer.uri("/drip"))).close();

    assertThat(caller.outcome().code()).isEqualTo(Status.Code.OK);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @Test
  void anEnqueuedCallSurvivesItsHandler() throws Exception {
    Future<Response> sent = caller.call(() -> Fetch.enqueue(peer.uri("/later")));
    peer.release.countDown();

    assertThat(sent.get().body().string()).isEqualTo("ok");
    assertThat(peer.next().headers()).containsKey("grpc-timeout");
  }

  @Test
  void closingAScopeStopsTheCallsThatWaitInIt() throws Exception {
    Future<?> sent =
        caller.call(
            () -> {
              try (Budget.Scope scope = Budget.current().cap("optional", ofSeconds(30))) {
                Future<?> call =
                    Fetch.JDK.sendAsync(Fetch.get(peer.uri("/hang")), BodyHandlers.ofString());
                peer.seen.add(peer.next());
                return call;
              }
            });

    assertThat(Status.fromThrowable(failureOf(sent)).getCode()).isEqualTo(Status.Code.CANCELLED);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @Test
  void cancellingALaterStageStopsTheExchangeAsInTheJdk() throws Exception {
    Future<String> body =
        caller.call(
            () ->
                Fetch.JDK
                    .sendAsync(Fetch.get(peer.uri("/hang")), BodyHandlers.ofString())
                    .thenApply(HttpResponse::body));
    HttpPeer.Seen request = peer.next();
    body.cancel(true);

    assertThat(request.awaitClosed()).isTrue();
    assertThat(caller.outcome().code()).isEqualTo(Status.Code.CANCELLED);
  }

  @Test
  void anInterruptStopsTheExchange() throws Exception {
    Future<String> work = caller.start(() -> Fetch.STRING.text(peer.uri("/hang")));
    HttpPeer.Seen request = peer.next();
    work.cancel(true);

    assertThat(request.awaitClosed()).isTrue();
  }

  @Test
  void aWebSocketIsPassedOnWithNoBudget() throws Exception {
    caller.call(
        () ->
            Fetch.JDK
                .newWebSocketBuilder()
                .buildAsync(
                    URI.create(peer.uri("/hang").toString().replace("http", "ws")),
                    new WebSocket.Listener() {}));

    assertThat(peer.next().headers())
        .containsEntry("Upgrade", "websocket")
        .doesNotContainKey("grpc-timeout");
  }

  @Test
  void closingTheWrapperClosesItsClient() throws Exception {
    assumeTrue(Runtime.version().feature() >= 21, "clients can be closed from Java 21 on");
    for (String stop : List.of("close", "shutdown", "shutdownNow")) {
      HttpClient client = HttpClient.newHttpClient();
      HttpClient wrapper = BudgetHttpClient.wrap(client);
      HttpClient.class.getMethod(stop).invoke(wrapper);
      HttpClient.class.getMethod("awaitTermination", Duration.class).invoke(wrapper, ofSeconds(10));

      assertThat(HttpClient.class.getMethod("isTerminated").invoke(client)).isEqualTo(true);
      assertThat(HttpClient.class.getMethod("isTerminated").invoke(wrapper)).isEqualTo(true);
    }
  }
}
