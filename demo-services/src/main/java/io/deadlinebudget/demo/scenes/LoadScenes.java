package io.deadlinebudget.demo.scenes;

import static java.time.Duration.ofMillis;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.GatewayGrpc;
import io.deadlinebudget.demo.shop.Order;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The scenes that put a chain under load. */
final class LoadScenes {
  private static final String CACHE = "shop.Store/GetCached";
  private static final int CARDS = 80;

  private record Traffic(Flood<Order> checkout, Flood<Order> batch) {}

  private final PrintWriter out;
  private final Duration deadline;

  LoadScenes(PrintWriter out, Duration deadline) {
    this.out = out;
    this.deadline = deadline;
  }

  void overload(Stage library, Stage stock) {
    Flood<Order> ours = queries(library.chain().store(), 300, 200);
    Flood<Order> theirs = queries(stock.chain().store(), 300, 200);
    out.println("The calls go straight to the store.");
    Comparison<Flood<Order>> both = Comparison.withStock(out, ours, theirs);
    both.row("answered in time", Flood::answered);
    both.row("of the second half", flood -> flood.secondHalf().answered());
    both.row("  median time to succeed", flood -> flood.secondHalf().median(true));
    both.row("  median time to fail", flood -> flood.secondHalf().median(false));
  }

  void batchFlood(Stage library, Stage stock) {
    Channel store = library.chain().store();
    Traffic ours =
        checkoutBesideBatch(
            from("checkout", Priority.CRITICAL, store), from("batch", Priority.BACKGROUND, store));
    Traffic theirs = checkoutBesideBatch(stock.chain().store(), stock.chain().store());
    out.println(
        "The calls go straight to the store. Checkout is critical, and the batch is background.");
    Comparison<Traffic> both = Comparison.withStock(out, ours, theirs);
    both.row("checkout answered in time", traffic -> traffic.checkout.answered());
    both.row("  median time to succeed", traffic -> traffic.checkout.median(true));
    both.row("batch answered in time", traffic -> traffic.batch.answered());
  }

  void liveCap(Stage stage) {
    DeadlineBudgets orders = stage.chain().orders();
    GatewayGrpc.GatewayFutureStub gateway = GatewayGrpc.newFutureStub(stage.chain().gateway());
    Flood<Card> cards =
        Flood.send(
            CARDS,
            40,
            number -> {
              if (number == CARDS / 2) {
                orders.update(
                    orders
                        .policy()
                        .withHop(
                            Section.OUTBOUND, CACHE, HopPolicy.defaults().withCap(ofMillis(250))));
              }
              return gateway.withDeadlineAfter(deadline).getCard(Flood.request(0));
            });
    out.println("The orders service gets a new policy halfway through. It then says of the cache:");
    orders.explain(Section.OUTBOUND, CACHE).lines().limit(2).forEach(out::println);
    Comparison<Flood<Card>> both =
        Comparison.under(
            out, "before the update", cards.firstHalf(), "after it", cards.secondHalf());
    both.row("cards answered", Flood::answered);
    both.row("  from the cache", half -> half.answeredWith(Card::getCached));
    both.row("  median time", half -> half.median(true));
  }

  private Traffic checkoutBesideBatch(Channel checkout, Channel batch) {
    CompletableFuture<Flood<Order>> flood =
        CompletableFuture.supplyAsync(() -> queries(batch, 450, 300));
    return new Traffic(queries(checkout, 45, 30), flood.join());
  }

  private Flood<Order> queries(Channel store, int calls, int perSecond) {
    StoreGrpc.StoreFutureStub stub = StoreGrpc.newFutureStub(store);
    return Flood.send(
        calls, perSecond, number -> stub.withDeadlineAfter(deadline).query(Flood.request(number)));
  }

  /** Returns the channel as a service uses it whose calls have this priority. */
  private static Channel from(String service, Priority priority, Channel channel) {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder(service)
            .outbound(HopPolicy.defaults().withPriority(priority))
            .build();
    return ClientInterceptors.intercept(channel, budgets.clientInterceptor());
  }
}
