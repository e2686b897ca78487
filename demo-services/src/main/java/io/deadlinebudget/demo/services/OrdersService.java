package io.deadlinebudget.demo.services;

import io.deadlinebudget.FanOut;
import io.deadlinebudget.demo.shop.CachedOrder;
import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.OrdersGrpc;
import io.deadlinebudget.demo.shop.Payment;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.Channel;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.Executor;

/**
 * Builds a card from an order, which it must have, and a payment status, which it can do without.
 */
public final class OrdersService extends OrdersGrpc.OrdersImplBase {
  private final StoreGrpc.StoreBlockingStub store;
  private final Executor executor;

  /** Asks the store at the end of this channel, in parallel on {@code executor}. */
  public OrdersService(Channel store, Executor executor) {
    this.store = StoreGrpc.newBlockingStub(store);
    this.executor = executor;
  }

  @Override
  public void getOrder(OrderRequest request, StreamObserver<Card> response) {
    try (FanOut fan = FanOut.open("card", executor)) {
      FanOut.Branch<Card.Builder> order = fan.required(() -> findOrder(request));
      FanOut.Branch<Payment> payment = fan.optional(() -> store.getPayment(request));
      fan.join();
      Card.Builder card = order.get();
      payment.toOptional().ifPresent(card::setPayment);
      response.onNext(card.build());
      response.onCompleted();
    } catch (StatusRuntimeException e) {
      response.onError(e);
    }
  }

  private Card.Builder findOrder(OrderRequest request) {
    CachedOrder cached = askCache(request);
    return cached.hasOrder()
        ? Card.newBuilder().setOrder(cached.getOrder()).setCached(true)
        : Card.newBuilder().setOrder(store.query(request));
  }

  /** A cache that is slow or down counts as a miss. */
  private CachedOrder askCache(OrderRequest request) {
    try {
      return store.getCached(request);
    } catch (StatusRuntimeException e) {
      return CachedOrder.getDefaultInstance();
    }
  }
}
