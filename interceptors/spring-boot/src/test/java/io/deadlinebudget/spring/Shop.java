package io.deadlinebudget.spring;

import io.grpc.BindableService;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.micrometer.tracing.test.simple.SimpleTracer;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.dao.DataAccessException;
import org.springframework.grpc.server.advice.GrpcAdvice;
import org.springframework.grpc.server.advice.GrpcExceptionHandler;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * A Boot application with a gRPC server, a web server, a database, tracing and Actuator. The tests
 * share one, which stops with the JVM.
 */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
@Import({Shop.Mappers.class, Shop.Stock.class})
class Shop {
  private static final String ENDLESS =
      "select sum(x) from system_range(1, 100000000000) where mod(x, 7) = 1";
  private static ConfigurableApplicationContext running;

  final AtomicInteger queries = new AtomicInteger();
  final Semaphore mayAnswer = new Semaphore(0);

  static synchronized ConfigurableApplicationContext application() {
    if (running == null) {
      running = SpringApplication.run(Shop.class, "--spring.config.name=shop");
    }
    return running;
  }

  static NettyChannelBuilder channel() {
    int port = application().getBean(GrpcServerLifecycle.class).getPort();
    return NettyChannelBuilder.forAddress("127.0.0.1", port).usePlaintext();
  }

  @Bean
  SimpleTracer tracer() {
    return new SimpleTracer();
  }

  @Bean
  BindableService storeService(JdbcTemplate jdbc) {
    return () ->
        Calls.service(
            "shop.Store",
            Map.of(
                "Query",
                (request, reply) -> {
                  queries.incrementAndGet();
                  try {
                    Store.answer(
                        reply,
                        jdbc.queryForObject(
                            request.equals("broken") ? "nonsense" : ENDLESS, String.class));
                  } catch (DataAccessException e) {
                    throw request.equals("wrapped") ? new StockUnknown(e) : e;
                  }
                },
                "Late",
                (request, reply) -> {
                  mayAnswer.acquireUninterruptibly();
                  Store.answer(reply, "late");
                },
                "Refused",
                (request, reply) -> Store.answer(reply, "ran"),
                "Quick",
                (request, reply) -> Store.answer(reply, "done")));
  }

  @RestController
  record Stock(JdbcTemplate jdbc) {
    @GetMapping("/stock")
    String stock() {
      return jdbc.queryForObject(ENDLESS, String.class);
    }
  }

  static final class StockUnknown extends RuntimeException {
    private static final long serialVersionUID = 1;

    StockUnknown(Throwable cause) {
      super(cause);
    }
  }

  @GrpcAdvice
  public static class Mappers {
    @GrpcExceptionHandler(DataAccessException.class)
    public Status database(DataAccessException e) {
      return Status.UNAVAILABLE.withDescription("database").withCause(e);
    }

    @GrpcExceptionHandler(StockUnknown.class)
    public Status stock() {
      return Status.UNAVAILABLE.withDescription("stock");
    }
  }
}
