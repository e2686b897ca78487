package io.deadlinebudget.testing.waterfall;

import static io.deadlinebudget.testing.Shop.ORDER;
import static io.deadlinebudget.testing.Shop.QUERY;
import static io.deadlinebudget.testing.Shop.THREE_ATTEMPTS;
import static io.deadlinebudget.testing.Shop.answering;
import static io.deadlinebudget.testing.Shop.call;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.Node;
import io.deadlinebudget.testing.Shop;
import io.grpc.Channel;
import io.grpc.Status;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TreeTest {
  @RegisterExtension final Chain chain = new Chain();
  private final Node store = chain.service("store").serve(Shop.store());

  @Test
  void parallelCallsOfOneMethodAreToldApartByTheirDeadlines() {
    Channel channel = chain.service("orders").channelTo(store.inject(Fault.delay(ofMillis(10))));
    IntStream.range(100, 106)
        .mapToObj(millis -> chain.deadlineAfter(ofMillis(millis)))
        .map(end -> CompletableFuture.runAsync(() -> call(channel, QUERY, end), chain.executor()))
        .toList()
        .forEach(CompletableFuture::join);
    assertThat(chain.waterfall().rows("orders", Hop.Kind.OUTBOUND))
        .hasSize(6)
        .allSatisfy(
            row ->
                assertThat(row.children())
                    .extracting(Row::received)
                    .containsExactly(row.granted()));
  }

  @Test
  void callsAtTheSameInstantGetOneChildEach() {
    Channel channel = chain.service("orders").channelTo(store);
    call(channel, QUERY);
    call(channel, QUERY);
    assertThat(chain.waterfall().rows())
        .extracting(row -> row.children().size())
        .containsExactly(1, 0, 1, 0);
  }

  @Test
  void aProxyThatCallsTheMethodItServesKeepsItsPlace() {
    store.inject(Fault.fail(Status.UNAVAILABLE).times(1));
    Node proxy = chain.service("proxy");
    Channel toStore = proxy.channelTo(store);
    proxy.serve(answering(QUERY, () -> call(toStore, QUERY)));
    call(chain.service("orders").channelTo(proxy, THREE_ATTEMPTS), QUERY);
    assertThat(chain.waterfall().rows())
        .extracting(row -> row.hop().service() + row.children().size())
        .containsExactly("orders2", "proxy1", "proxy1", "store0", "proxy1", "proxy1", "store0");
  }

  @Test
  void aHedgeAndTheAttemptThatItBeatHangUnderOneCall() {
    store.inject(Fault.hang().times(1)).inject(Fault.delay(ofMillis(10)));
    ServiceConfig hedging =
        ServiceConfig.parse(
            """
            {"methodConfig": [{"name": [{}],
              "hedgingPolicy": {"maxAttempts": 2, "hedgingDelay": "0.05s"}}]}
            """);
    call(chain.service("orders").channelTo(store, hedging), QUERY);
    assertThat(chain.waterfall().outbound("orders").children())
        .extracting(Row::code)
        .containsExactly(Status.Code.CANCELLED, Status.Code.OK);
    assertThat(chain.waterfall().render()).contains("attempts: CANCELLED 60ms, hedge OK 10ms");
  }

  @Test
  void aRefusedCallShowsItsLimitAndWhatItNeeded() {
    HopPolicy minimum = HopPolicy.defaults().withMinimum(ofMillis(40));
    Node orders = chain.service("orders", settings -> settings.outbound(minimum));
    orders.serve(Shop.orders(orders.channelTo(store))).inject(Fault.delay(ofMillis(60)));
    assertThatThrownBy(() -> call(orders.channel(), ORDER, chain.deadlineAfter(ofMillis(100))));
    assertThat(chain.waterfall().render())
        .contains("| DEADLINE minimum", "not started: needs 40ms, had 30ms")
        .doesNotContain("store Query");
  }
}
