package io.deadlinebudget.demo.scenes;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.waterfall.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ObserveOnlyTest {
  @RegisterExtension final Chain chain = new Chain();

  @ParameterizedTest
  @CsvSource({
    "HEALTHY, OK, 0, shop.Store/GetCached",
    "SLOW_CACHE, OK, 0, shop.Store/GetCached cap",
    "LATE_PAYMENT, OK, 0, card inherited",
    "TOO_LITTLE, OK, 0, shop.Orders/GetOrder minimum",
    "FLAKY_STORE, OK, 2, shop.Store/Query ALLOWED",
    "DEAD_STORE, UNAVAILABLE, 9, shop.Store/Query ALREADY_RETRIED",
    "HUNG_DATABASE, DEADLINE_EXCEEDED, 1, card inherited",
    "RETRY_STORM, UNAVAILABLE, 27, shop.Orders/GetOrder ALREADY_RETRIED",
    "HEDGE, OK, 0, shop.Store/GetPayment ALLOWED"
  })
  void aSceneEndsAsWithNoLibraryWhileTheDecisionsAreReported(
      Scene scene, String code, long queries, String report) throws Exception {
    try (VirtualShop stock = new VirtualShop(chain, Stack.STOCK);
        VirtualShop observed = new VirtualShop(chain, Stack.OBSERVE_ONLY)) {
      Reply expected = stock.play(scene);
      Reply actual = observed.play(scene);

      assertThat(actual.status().getCode())
          .isEqualTo(expected.status().getCode())
          .hasToString(code);
      assertThat(actual.card()).isEqualTo(expected.card());
      assertThat(observed.queries()).isEqualTo(stock.queries()).isEqualTo(queries);
      assertThat(reports()).contains(report);
    }
  }

  @Test
  void anOverloadedStoreQueuesNoCallThatStockGrpcWouldRun() throws Exception {
    try (VirtualShop stock = new VirtualShop(chain, Stack.STOCK);
        VirtualShop observed = new VirtualShop(chain, Stack.OBSERVE_ONLY)) {
      assertThat(burst(observed)).isEqualTo(burst(stock)).containsOnly("OK after 40 ms");
    }
  }

  /** Three times as many slow queries at once as admission would let run. */
  private List<String> burst(VirtualShop shop) {
    shop.play(Scene.OVERLOAD);
    List<CompletableFuture<Reply>> replies =
        IntStream.range(100, 112)
            .mapToObj(
                id ->
                    CompletableFuture.supplyAsync(
                        () -> shop.call(Integer.toString(id), ofMillis(300)), chain.executor()))
            .toList();
    return replies.stream().map(reply -> reply.join().headline()).toList();
  }

  private List<String> reports() {
    List<String> reports = new ArrayList<>();
    for (Row row : chain.waterfall().rows()) {
      String method = row.hop().method();
      reports.add(row.verdict().map(found -> method + " " + found.limit().label()).orElse(method));
      row.decisions().forEach(decision -> reports.add(method + " " + decision.reason()));
    }
    return reports;
  }
}
