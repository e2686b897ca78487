package io.deadlinebudget.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.fixture.HttpPeer;
import io.grpc.Status;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A servlet that calls an HTTP service, with no code of its own for the budget. */
@Timeout(30)
class ClientBehindFilterTest extends FilteredTomcat {
  private static final String MINUTE = "{'entries': {'*': {'cap': '60s'}}}";

  @RegisterExtension final HttpPeer peer = new HttpPeer();

  @ParameterizedTest
  @EnumSource(names = {"STRING", "LINES", "OKHTTP_EXECUTE"})
  void aDrippingBodyIsA504ThatNamesItsHost(Fetch fetch) throws Exception {
    policy(MINUTE);
    CountDownLatch responded = new CountDownLatch(1);
    handler = (request, response) -> fetch.text(peer.uri("/drip"), responded::countDown);
    CompletableFuture<HttpResponse<String>> answer = send(request("/"));
    responded.await();
    rig.advance(59_999);

    assertThat(answer.join().statusCode()).isEqualTo(504);
    assertThat(ended(1).outcome().verdict().orElseThrow().method()).isEqualTo("http/127.0.0.1");
  }

  @ParameterizedTest
  @EnumSource(names = {"INPUT_STREAM", "OKHTTP_EXECUTE"})
  void aSmallBodyCanBeReadLongAfterTheServletHasAnswered(Fetch fetch) throws Exception {
    policy(MINUTE);
    CompletableFuture<InputStream> body = new CompletableFuture<>();
    handler = (request, response) -> body.complete(fetch.open(peer.uri("/bytes/100000")));
    assertThat(get("/").statusCode()).isEqualTo(200);
    assertThat(rig.heard.awaitEnded(Hop.Kind.SCOPE, 1).get(0).outcome().code())
        .isEqualTo(Status.Code.OK);
    rig.advance(120_000);

    assertThat(body.join().readAllBytes()).hasSize(100_000);
  }
}
