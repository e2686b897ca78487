package io.deadlinebudget.demo.services;

import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.GatewayGrpc;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.OrdersGrpc;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.StreamObserver;
import java.util.regex.Pattern;

/** Checks a request and passes it on. It is plain gRPC: the interceptors do the rest. */
public final class GatewayService extends GatewayGrpc.GatewayImplBase {
  private static final Pattern ID = Pattern.compile("\\P{Cc}{1,64}");

  private final OrdersGrpc.OrdersBlockingStub orders;

  /** Serves cards from the orders service at the end of this channel. */
  public GatewayService(Channel orders) {
    this.orders = OrdersGrpc.newBlockingStub(orders);
  }

  @Override
  public void getCard(OrderRequest request, StreamObserver<Card> response) {
    try {
      response.onNext(card(request));
      response.onCompleted();
    } catch (StatusRuntimeException e) {
      response.onError(e);
    }
  }

  Card card(OrderRequest request) {
    if (!ID.matcher(request.getId()).matches()) {
      throw Status.INVALID_ARGUMENT
          .withDescription("an id has 1 to 64 characters, and no control characters")
          .asRuntimeException();
    }
    return orders.getOrder(request);
  }
}
