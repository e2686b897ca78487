package io.deadlinebudget.demo.host;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.GatewayGrpc;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.event.Verdict;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/** What a stock gRPC caller got from the gateway. The card is empty if the call failed. */
public record Reply(Status status, Card card, Optional<Verdict> verdict, Duration spent) {

  /** Asks the gateway for a card. */
  public static Reply call(Channel gateway, String id, Duration deadline) {
    OrderRequest request = OrderRequest.newBuilder().setId(id).build();
    long start = System.nanoTime();
    try {
      Card card =
          GatewayGrpc.newBlockingStub(gateway)
              .withDeadlineAfter(deadline.toNanos(), NANOSECONDS)
              .getCard(request);
      return new Reply(Status.OK, card, Optional.empty(), since(start));
    } catch (StatusRuntimeException e) {
      return new Reply(e.getStatus(), Card.getDefaultInstance(), Verdict.from(e), since(start));
    }
  }

  private static Duration since(long start) {
    return Duration.ofNanos(System.nanoTime() - start);
  }

  /** Returns the code and the time. */
  public String headline() {
    return status.getCode() + " after " + spent.toMillis() + " ms";
  }

  /** Returns the card, or else the verdict, or else gRPC's description, on one line. */
  public String detail() {
    String text =
        status.isOk()
            ? "%s x %s from the %s, %s"
                .formatted(
                    card.getOrder().getQuantity(),
                    card.getOrder().getItem(),
                    card.getCached() ? "cache" : "database",
                    card.hasPayment() ? card.getPayment().getStatus() : "with no payment status")
            : verdict.map(Verdict::toString).orElse(Objects.toString(status.getDescription(), ""));
    return text.replaceAll("\\p{Cc}", "?");
  }

  @Override
  public String toString() {
    return headline() + ": " + detail();
  }
}
