package io.deadlinebudget.demo.stock;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.demo.shop.CachedOrder;
import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.OrdersGrpc;
import io.deadlinebudget.demo.shop.Payment;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.StreamObserver;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/**
 * The orders service as one would write it with gRPC alone. It too answers with a partial card, by
 * giving the payment call nine tenths of what is left. The other two services need no such twin.
 */
public final class StockOrdersService extends OrdersGrpc.OrdersImplBase {
  private final StoreGrpc.StoreBlockingStub store;
  private final StoreGrpc.StoreFutureStub payments;

  /** Asks the store at the end of this channel. */
  public StockOrdersService(Channel store) {
    this.store = StoreGrpc.newBlockingStub(store);
    this.payments = StoreGrpc.newFutureStub(store);
  }

  @Override
  public void getOrder(OrderRequest request, StreamObserver<Card> response) {
    Future<Payment> payment = paymentsInTime().getPayment(request);
    try {
      CachedOrder cached = askCache(request);
      Card.Builder card =
          Card.newBuilder()
              .setOrder(cached.hasOrder() ? cached.getOrder() : store.query(request))
              .setCached(cached.hasOrder());
      await(payment).ifPresent(card::setPayment);
      response.onNext(card.build());
      response.onCompleted();
    } catch (StatusRuntimeException e) {
      response.onError(e);
    }
  }

  private StoreGrpc.StoreFutureStub paymentsInTime() {
    Deadline deadline = Context.current().getDeadline();
    return deadline == null
        ? payments
        : payments.withDeadline(
            deadline.offset(-deadline.timeRemaining(NANOSECONDS) / 10, NANOSECONDS));
  }

  private CachedOrder askCache(OrderRequest request) {
    try {
      return store.getCached(request);
    } catch (StatusRuntimeException e) {
      return CachedOrder.getDefaultInstance();
    }
  }

  private static Optional<Payment> await(Future<Payment> payment) {
    try {
      return Optional.of(payment.get());
    } catch (ExecutionException e) {
      return Optional.empty();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return Optional.empty();
    }
  }
}
