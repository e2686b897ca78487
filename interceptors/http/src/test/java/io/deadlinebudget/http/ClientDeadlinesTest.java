package io.deadlinebudget.http;

import static io.deadlinebudget.fixture.Caller.failureOf;
import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.HttpPeer;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import okhttp3.OkHttpClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(30)
class ClientDeadlinesTest {
  @RegisterExtension final Rig rig = new Rig();
  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  private Future<String> startReading(Fetch fetch, String path) throws InterruptedException {
    CountDownLatch responded = new CountDownLatch(1);
    Future<String> work = caller.start(() -> fetch.text(peer.uri(path), responded::countDown));
    responded.await();
    return work;
  }

  private static Verdict assertTimedOut(Fetch fetch, Throwable thrown, Verdict.Stage stage) {
    assertThat(thrown).isInstanceOf(fetch.timeout());
    Verdict verdict = Verdict.from(thrown).orElseThrow();
    assertThat(verdict.method()).isEqualTo("http/127.0.0.1");
    assertThat(verdict.stage()).isEqualTo(stage);
    return verdict;
  }

  @ParameterizedTest
  @EnumSource
  void aHealthyBodyArrivesWholeAndItsConnectionIsUsedAgain(Fetch fetch) throws Exception {
    for (int size : new int[] {0, 1, 1_000_000}) {
      String body = caller.call(() -> fetch.text(peer.uri("/bytes/" + size)));
      assertThat(body.equals(HttpPeer.text(size))).as("%d bytes", size).isTrue();
    }
    assertThat(caller.heard.awaitEnded(Hop.Kind.SCOPE, 3))
        .allMatch(ended -> ended.outcome().code() == Status.Code.OK);
    assertThat(peer.seen).allMatch(seen -> seen.closed().getCount() == 1);
  }

  @ParameterizedTest
  @EnumSource
  void aDrippingBodyEndsWithTheBudget(Fetch fetch) throws Exception {
    Future<String> work = startReading(fetch, "/drip");
    caller.spendAll();

    Verdict verdict = assertTimedOut(fetch, failureOf(work), Verdict.Stage.RUNNING);
    assertThat(caller.outcome().verdict()).contains(verdict);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aStalledBodyEndsWhenTheCallerLeaves(Fetch fetch) throws Exception {
    Future<String> work = startReading(fetch, "/stall");
    caller.leave();

    Throwable thrown = failureOf(work);
    assertThat(thrown).isInstanceOf(IOException.class).isNotInstanceOf(fetch.timeout());
    assertThat(Status.fromThrowable(thrown).getCode()).isEqualTo(Status.Code.CANCELLED);
    assertThat(peer.next().awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aBodyThatBreaksIsNoTimeout(Fetch fetch) throws Exception {
    Throwable thrown = failureOf(caller.start(() -> fetch.text(peer.uri("/broken"))));

    assertThat(thrown).isInstanceOf(IOException.class);
    assertThat(Verdict.from(thrown)).isEmpty();
    assertThat(caller.outcome().code()).isEqualTo(Status.Code.UNAVAILABLE);
  }

  @ParameterizedTest
  @EnumSource(
      names = {"STRING", "STRING_ASYNC", "OKHTTP_EXECUTE", "OKHTTP_ENQUEUE", "OKHTTP_INTERCEPTOR"})
  void aPolicyCapsTheWaitForOneHost(Fetch fetch) throws Exception {
    caller.budgets.update(
        BudgetPolicy.parse("{\"scopes\":{\"http/127.0.0.1\":{\"cap\":\"20s\"}}}"));
    Future<String> work = caller.start(() -> fetch.text(peer.uri("/hang")));
    HttpPeer.Seen request = peer.next();
    caller.advance(20_000);

    Verdict verdict = assertTimedOut(fetch, failureOf(work), Verdict.Stage.WAITING);
    assertThat(verdict.limit()).isEqualTo(Limit.CAP);
    assertThat(request.headers()).containsEntry("grpc-timeout", "20000000u");
    assertThat(request.awaitClosed()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(
      names = {"STRING", "STRING_ASYNC", "OKHTTP_EXECUTE", "OKHTTP_ENQUEUE", "OKHTTP_INTERCEPTOR"})
  void nothingIsSentOnceTheBudgetIsSpent(Fetch fetch) {
    Future<String> work =
        caller.start(
            () -> {
              caller.spendAll();
              return fetch.text(peer.uri("/bytes/1"));
            });

    assertTimedOut(fetch, failureOf(work), Verdict.Stage.NOT_STARTED);
    assertThat(peer.seen).isEmpty();
  }

  /** It is in real time, since the JDK's own timer must fire. */
  @ParameterizedTest
  @EnumSource(names = {"STRING", "OKHTTP_EXECUTE"})
  void aConnectIsToldFromAResponse(Fetch fetch) {
    DeadlineBudgets budgets = rig.budgets("orders").build();
    Throwable thrown = null;
    // A busy machine may hold the JDK's timer up, which costs a verdict its stage and no more.
    for (int run = 0;
        run < 10 && (thrown == null || stageOf(thrown) != Verdict.Stage.CONNECTING);
        run++) {
      try (Budget.Scope request = budgets.open("request", ofMillis(200))) {
        thrown = catchThrowable(() -> fetch.text(peer.unconnectable()));
      }
    }

    assertTimedOut(fetch, thrown, Verdict.Stage.CONNECTING);
    assertThat(thrown instanceof HttpConnectTimeoutException).isEqualTo(!fetch.isOkHttp());
  }

  private static Verdict.Stage stageOf(Throwable thrown) {
    return Verdict.from(thrown).orElseThrow().stage();
  }

  @ParameterizedTest
  @EnumSource(names = {"STRING", "OKHTTP_EXECUTE"})
  void observeOnlyModeReportsAndCutsNothing(Fetch fetch) throws Exception {
    caller.budgets.update(BudgetPolicy.parse("{\"mode\":\"observe\"}"));
    Future<String> work = caller.start(() -> fetch.text(peer.uri("/later")));
    HttpPeer.Seen request = peer.next();
    caller.advance(120_000);
    peer.release.countDown();

    assertThat(work.get()).isEqualTo("ok");
    assertThat(request.headers()).doesNotContainKey("grpc-timeout");
    assertThat(caller.outcome().verdict()).isPresent();
  }

  @Test
  void aShorterTimeoutOfTheApplicationKeepsItsMeaning() throws Exception {
    HttpRequest hasty = HttpRequest.newBuilder(peer.uri("/hang")).timeout(ofMillis(30)).build();
    HttpClient jdk =
        BudgetHttpClient.wrap(HttpClient.newBuilder().connectTimeout(ofMillis(30)).build());
    OkHttpClient ok = Fetch.OK.newBuilder().callTimeout(ofMillis(30)).build();

    Map<Callable<?>, Class<?>> expected =
        Map.of(
            () -> Fetch.JDK.send(hasty, BodyHandlers.ofString()), HttpTimeoutException.class,
            () -> jdk.send(Fetch.get(peer.unconnectable()), BodyHandlers.ofString()),
                HttpConnectTimeoutException.class,
            () -> ok.newCall(Fetch.okGet(peer.uri("/drip"))).execute().body().string(),
                InterruptedIOException.class);
    expected.forEach(
        (call, type) -> {
          Throwable thrown = failureOf(caller.start(call));
          assertThat(thrown).isInstanceOf(type);
          assertThat(Verdict.from(thrown)).isEmpty();
        });
  }

  @ParameterizedTest
  @EnumSource
  void theVerdictReachesTheCallerOfAGrpcHandler(Transport transport) {
    Channel channel =
        serve(transport, unused -> unchecked(() -> Fetch.STRING.text(peer.uri("/drip"))));
    Reply reply = Reply.get(channel, CallOptions.DEFAULT.withDeadlineAfter(20, SECONDS));

    assertThat(reply.code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(reply.verdict().method()).isEqualTo("http/127.0.0.1");
  }

  @ParameterizedTest
  @EnumSource
  void aCallThatAGrpcHandlerDoesNotAwaitSurvivesItsAnswer(Transport transport) throws Exception {
    CompletableFuture<Future<HttpResponse<String>>> sent = new CompletableFuture<>();
    CountDownLatch requestEnded = new CountDownLatch(1);
    URI uncapped = URI.create(peer.uri("/later").toString().replace("127.0.0.1", "localhost"));
    Channel channel =
        serve(
            transport,
            request -> {
              sent.complete(Fetch.JDK.sendAsync(Fetch.get(uncapped), BodyHandlers.ofString()));
              Context.current().addListener(ended -> requestEnded.countDown(), Runnable::run);
              return request;
            });
    Reply reply = Reply.get(channel, CallOptions.DEFAULT.withDeadlineAfter(20, SECONDS));
    assertThat(reply.code()).isEqualTo(Status.Code.OK);
    requestEnded.await();
    peer.release.countDown();

    assertThat(sent.get().get().body()).isEqualTo("ok");
  }

  private Channel serve(Transport transport, UnaryOperator<String> handler) {
    DeadlineBudgets budgets =
        rig.budgets("orders")
            .policy(BudgetPolicy.parse("{\"scopes\":{\"http/127.0.0.1\":{\"cap\":\"100ms\"}}}"))
            .build();
    return rig.channel(rig.server(transport, budgets::configure, Handlers.answering(handler)));
  }

  private static String unchecked(Callable<String> work) {
    try {
      return work.call();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
