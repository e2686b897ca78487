package example.shop.edge;

import example.shop.api.OrdersGrpc;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.grpc.client.ImportGrpcClients;

/** Starts the edge service from {@code edge.yaml}. */
@SpringBootApplication(proxyBeanMethods = false, exclude = DataSourceAutoConfiguration.class)
@ImportGrpcClients(target = "orders", types = OrdersGrpc.OrdersBlockingStub.class)
public class EdgeApplication {
  private EdgeApplication() {}

  public static void main(String[] args) {
    start(args);
  }

  public static ConfigurableApplicationContext start(String... args) {
    return new SpringApplicationBuilder(EdgeApplication.class)
        .properties("spring.config.name=edge")
        .run(args);
  }
}
