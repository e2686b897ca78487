package example.shop.store;

import example.shop.api.Item;
import example.shop.api.OrderRequest;
import example.shop.api.StoreGrpc;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import org.springframework.stereotype.Service;

@Service
class StoreService extends StoreGrpc.StoreImplBase {
  private final Purchases purchases;

  StoreService(Purchases purchases) {
    this.purchases = purchases;
  }

  @Override
  public void getItem(OrderRequest request, StreamObserver<Item> response) {
    Purchase purchase =
        purchases.findById(request.getId()).orElseThrow(Status.NOT_FOUND::asRuntimeException);
    response.onNext(Item.newBuilder().setName(purchase.item).build());
    response.onCompleted();
  }
}
