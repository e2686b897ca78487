package io.deadlinebudget.testing;

import static io.deadlinebudget.testing.Shop.CARD;
import static io.deadlinebudget.testing.Shop.ORDER;
import static io.deadlinebudget.testing.Shop.PAYMENT;
import static io.deadlinebudget.testing.Shop.QUERY;
import static io.deadlinebudget.testing.Shop.THREE_ATTEMPTS;
import static io.deadlinebudget.testing.Shop.answering;
import static io.deadlinebudget.testing.Shop.call;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.FanOut;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.testing.waterfall.Row;
import io.grpc.Channel;
import io.grpc.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The examples of docs/testing.md. */
class RecipesTest {
  @RegisterExtension final Chain chain = new Chain();

  @Test
  void aHungStoreIsGivenUpOnBeforeThirtySecondsAreOver() {
    Node store = chain.service("store").serve(Shop.store()).inject(Fault.hang());
    Node orders = chain.service("orders");
    orders.serve(Shop.orders(orders.channelTo(store)));
    Node gateway = chain.service("gateway");
    gateway.serve(Shop.gateway(gateway.channelTo(orders)));

    Throwable failure =
        catchThrowable(() -> call(gateway.channel(), CARD, chain.deadlineAfter(ofSeconds(30))));

    assertThat(Status.fromThrowable(failure).getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(Verdict.from(failure).orElseThrow().method()).isEqualTo("shop.Store/Query");
    assertThat(chain.waterfall().inbound("store").received()).contains(ofSeconds(28));
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(28));
  }

  @Test
  void aRetryThatCannotFinishIsNotSent() throws Exception {
    Node store = chain.service("store").serve(Shop.store());
    store.inject("shop.Store/Query", Fault.failAfter(ofMillis(110), Status.UNAVAILABLE));
    Node orders = chain.service("orders", settings -> settings.reserve(Reserve.fraction(0.1)));
    orders.serve(Shop.orders(orders.channelTo(store, THREE_ATTEMPTS)));

    Throwable failure =
        catchThrowable(() -> call(orders.channel(), ORDER, chain.deadlineAfter(ofMillis(300))));

    Row query = chain.waterfall().outbound("orders");
    assertThat(query.decisions())
        .extracting(RetryDecision::reason)
        .containsExactly(RetryDecision.Reason.ALLOWED, RetryDecision.Reason.CANNOT_FINISH);
    assertThat(Status.fromThrowable(failure).getCode()).isEqualTo(Status.Code.UNAVAILABLE);
    assertThat(Files.readString(Path.of("../../docs/testing.md")))
        .contains(chain.waterfall().render());
  }

  @Test
  void aLateOptionalBranchLeavesAPartialResult() {
    Node store = chain.service("store").serve(Shop.store()).inject(Fault.delay(ofMillis(80)));
    Node payments = chain.service("payments").serve(answering(PAYMENT, this::slowPayment));
    Node orders = chain.service("orders");
    Channel toStore = orders.channelTo(store);
    Channel toPayments = orders.channelTo(payments);
    orders.serve(answering(ORDER, () -> order(toStore, toPayments)));

    assertThat(call(orders.channel(), ORDER, chain.deadlineAfter(ofMillis(300))))
        .isEqualTo("row, unknown");

    assertThat(chain.elapsed()).isEqualTo(ofMillis(270));
    chain.sleep(ofSeconds(1));
    assertThat(chain.waterfall().inbound("payments").overrun()).isEqualTo(ofMillis(130));
    assertThat(chain.waterfall().render()).contains("went on for 130ms");
  }

  private String slowPayment() {
    chain.sleep(ofMillis(400));
    return "paid";
  }

  private String order(Channel store, Channel payments) {
    try (FanOut fan = FanOut.open("order", chain.executor())) {
      FanOut.Branch<String> row = fan.required(() -> call(store, QUERY));
      FanOut.Branch<String> payment = fan.optional(() -> call(payments, PAYMENT));
      fan.join();
      return row.get() + ", " + payment.toOptional().orElse("unknown");
    }
  }
}
