package example.shop.store;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts the store service from {@code store.yaml}. */
@SpringBootApplication(proxyBeanMethods = false)
public class StoreApplication {
  private StoreApplication() {}

  public static void main(String[] args) {
    start(args);
  }

  public static ConfigurableApplicationContext start(String... args) {
    return new SpringApplicationBuilder(StoreApplication.class)
        .properties("spring.config.name=store")
        .run(args);
  }
}
