package io.deadlinebudget.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.HttpPeer;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.Status;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.Map;
import okhttp3.OkHttpClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(30)
class ClientHeadersTest {
  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  private Map<String, String> sent(ClientOptions options, String... headers) throws Exception {
    HttpRequest.Builder request = HttpRequest.newBuilder(peer.uri("/bytes/1"));
    if (headers.length > 0) {
      request.headers(headers);
    }
    HttpClient client = BudgetHttpClient.wrap(Fetch.JDK, options);
    caller.call(() -> client.send(request.build(), BodyHandlers.discarding()));
    return peer.next().headers();
  }

  @ParameterizedTest
  @EnumSource(names = {"STRING", "OKHTTP_EXECUTE", "OKHTTP_ENQUEUE", "OKHTTP_INTERCEPTOR"})
  void aCallPassesOnItsTimeItsPriorityAndItsCaller(Fetch fetch) throws Exception {
    caller.budgets.update(BudgetPolicy.parse("{\"entries\":{\"request\":{\"priority\":\"low\"}}}"));
    caller.call(() -> fetch.text(peer.uri("/bytes/1")));

    Map<String, String> headers = peer.next().headers();
    assertThat(DeadlineHeader.GRPC_TIMEOUT.parse(headers.get("grpc-timeout")))
        .contains(caller.heard.awaitEnded(Hop.Kind.SCOPE, 1).get(0).hop().budget().orElseThrow());
    assertThat(headers.get("deadline-budget-priority")).matches("low;[0-9]+");
    assertThat(headers).containsEntry("deadline-budget-caller", "orders");
  }

  @ParameterizedTest
  @EnumSource(names = {"STRING", "OKHTTP_EXECUTE"})
  void withNoBudgetNothingIsAdded(Fetch fetch) throws Exception {
    assertThat(fetch.text(peer.uri("/bytes/1"))).isEqualTo("0");

    assertThat(peer.next().headers().keySet()).noneMatch(name -> name.matches("grpc.*|deadline.*"));
  }

  @Test
  void otherHeadersCanBeChosen() throws Exception {
    ClientOptions envoy = ClientOptions.defaults().withHeaders(List.of(DeadlineHeader.ENVOY));

    assertThat(sent(envoy))
        .containsKey("x-envoy-expected-rq-timeout-ms")
        .doesNotContainKey("grpc-timeout");
  }

  @Test
  void theRequestsOwnDeadlineStaysOnlyIfItIsShorter() throws Exception {
    ClientOptions options = ClientOptions.defaults();

    assertThat(sent(options, "Grpc-Timeout", "5S")).containsEntry("grpc-timeout", "5S");
    assertThat(sent(options, "Grpc-Timeout", "5H").get("grpc-timeout")).matches("[0-9]+u");
  }

  @Test
  void anExternalHostLearnsOnlyTheDeadline() throws Exception {
    ClientOptions options = ClientOptions.defaults().withExternalHosts(List.of("*"));

    assertThat(sent(options, "Deadline-Budget-Caller", "copied"))
        .containsKey("grpc-timeout")
        .doesNotContainKeys("deadline-budget-priority", "deadline-budget-caller");
  }

  @Test
  void okHttpTellsAnExternalHostNoMoreAfterARedirect() throws Exception {
    OkHttpClient client =
        BudgetOkHttp.wrap(
            Fetch.OK, ClientOptions.defaults().withExternalHosts(List.of("localhost")));
    caller.call(() -> client.newCall(Fetch.okGet(peer.uri("/redirect"))).execute().body().string());

    assertThat(peer.next().headers()).containsKey("deadline-budget-caller");
    assertThat(peer.next().headers()).doesNotContainKey("deadline-budget-caller");
    assertThat(caller.heard.ended(Hop.Kind.SCOPE)).hasSize(1);
  }

  @Test
  void hostsMatchInAnySpellingAndOnlyAtADot() {
    ClientOptions options =
        ClientOptions.defaults().withExternalHosts(List.of("*.Example.com", "pay.test", "::1"));

    assertThat(List.of("a.example.com", "A.B.EXAMPLE.COM.", "pay.test", "[::1]", "::1"))
        .allMatch(options::isExternal);
    assertThat(List.of("badexample.com", "example.com", "a.pay.test"))
        .noneMatch(options::isExternal);
    assertThat(OutboundExchange.hostOf(URI.create("http://me:secret@my_host:80/a")))
        .isEqualTo("my_host");
  }

  @ParameterizedTest
  @ValueSource(strings = {"https://example.com", "example.com:443", "*example.com", ""})
  void anExternalHostThatCouldMatchNothingIsRefused(String host) {
    assertThatThrownBy(() -> ClientOptions.defaults().withExternalHosts(List.of(host)))
        .hasMessageContaining("no scheme, port or path");
  }

  @ParameterizedTest
  @EnumSource(names = {"STRING", "OKHTTP_EXECUTE"})
  void listenersHearTheVerdictOfAHostThatTimedOut(Fetch fetch) throws Exception {
    caller.call(() -> fetch.text(peer.uri("/timeout")));

    assertThat(caller.outcome().code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(caller.outcome().verdict().orElseThrow().service()).isEqualTo("deep");
  }
}
