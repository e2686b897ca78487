package example.shop.orders;

import example.shop.api.Item;
import example.shop.api.Order;
import example.shop.api.OrderRequest;
import example.shop.api.OrdersGrpc;
import example.shop.api.StoreGrpc;
import io.grpc.stub.StreamObserver;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Service;
import org.springframework.web.client.RestClient;

@Service
class OrdersService extends OrdersGrpc.OrdersImplBase {
  private final StoreGrpc.StoreBlockingStub store;
  private final RestClient carrier;

  OrdersService(
      StoreGrpc.StoreBlockingStub store,
      RestClient.Builder http,
      @Value("${carrier.url}") String carrierUrl) {
    this.store = store;
    this.carrier = http.baseUrl(carrierUrl).build();
  }

  @Override
  public void getOrder(OrderRequest request, StreamObserver<Order> response) {
    Item item = store.getItem(request);
    String shipment =
        carrier.get().uri("/shipments/{id}", request.getId()).retrieve().requiredBody(String.class);
    response.onNext(Order.newBuilder().setItem(item.getName()).setShipment(shipment).build());
    response.onCompleted();
  }
}
