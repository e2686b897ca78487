package example.shop.orders;

import example.shop.api.StoreGrpc;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.grpc.client.ImportGrpcClients;

/** Starts the orders service from {@code orders.yaml}. */
@SpringBootApplication(proxyBeanMethods = false, exclude = DataSourceAutoConfiguration.class)
@ImportGrpcClients(target = "store", types = StoreGrpc.StoreBlockingStub.class)
public class OrdersApplication {
  private OrdersApplication() {}

  public static void main(String[] args) {
    start(args);
  }

  public static ConfigurableApplicationContext start(String... args) {
    return new SpringApplicationBuilder(OrdersApplication.class)
        .properties("spring.config.name=orders")
        .run(args);
  }
}
