package example.shop.edge;

import example.shop.api.Order;
import example.shop.api.OrderRequest;
import example.shop.api.OrdersGrpc;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
class OrderController {
  record OrderView(String item, String shipment) {}

  private final OrdersGrpc.OrdersBlockingStub orders;

  OrderController(OrdersGrpc.OrdersBlockingStub orders) {
    this.orders = orders;
  }

  @GetMapping("/orders/{id}")
  OrderView order(@PathVariable long id) {
    try {
      Order order = orders.getOrder(OrderRequest.newBuilder().setId(id).build());
      return new OrderView(order.getItem(), order.getShipment());
    } catch (StatusRuntimeException e) {
      if (e.getStatus().getCode() == Status.Code.NOT_FOUND) {
        throw new ResponseStatusException(HttpStatus.NOT_FOUND);
      }
      throw e;
    }
  }
}
