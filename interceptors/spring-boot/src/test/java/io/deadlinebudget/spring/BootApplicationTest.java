package io.deadlinebudget.spring;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.grpc.BindableService;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyChannelBuilder;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.grpc.client.GrpcChannelFactory;
import org.springframework.grpc.server.exception.GrpcExceptionHandler;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** A Boot application on Netty between two plain gRPC peers. Only orders.yaml names the library. */
class BootApplicationTest {
  private static final String RELAY = "shop.Orders/Relay";
  private static final Metadata.Key<String> PUSHBACK =
      Metadata.Key.of("grpc-retry-pushback-ms", Metadata.ASCII_STRING_MARSHALLER);
  private static final Store store = new Store();

  private static Server backend;
  private static ConfigurableApplicationContext application;
  private static ManagedChannel orders;

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Orders {
    /** Relay takes a channel's name and a method, and lets that call's failure escape. */
    @Bean
    BindableService ordersService(GrpcChannelFactory factory) {
      Map<String, Channel> channels = new ConcurrentHashMap<>();
      return () ->
          Calls.service(
              "shop.Orders",
              Map.of(
                  "Relay",
                  (request, reply) -> {
                    String[] words = request.split(" ", 2);
                    Channel channel = channels.computeIfAbsent(words[0], factory::createChannel);
                    Store.answer(reply, Calls.call(channel, words[1], ""));
                  },
                  "Find",
                  (request, reply) -> {
                    throw new NoSuchElementException(request);
                  },
                  "Wait",
                  (request, reply) -> reply.onError(new TimeoutException())));
    }

    @Bean
    GrpcExceptionHandler exceptionHandler() {
      return thrown -> {
        if (thrown instanceof NoSuchElementException) {
          return Status.NOT_FOUND.withDescription(thrown.getMessage()).asException();
        }
        return thrown instanceof TimeoutException ? Status.DEADLINE_EXCEEDED.asException() : null;
      };
    }
  }

  @BeforeAll
  static void start() throws IOException {
    backend = store.start();
    application =
        SpringApplication.run(
            Orders.class, "--spring.config.name=orders", "--store.port=" + backend.getPort());
    int port = application.getBean(GrpcServerLifecycle.class).getPort();
    orders = NettyChannelBuilder.forAddress("127.0.0.1", port).usePlaintext().build();
    Calls.call(orders, RELAY, "store " + Store.BUDGET);
  }

  @AfterAll
  static void stop() throws InterruptedException {
    orders.shutdownNow().awaitTermination(10, SECONDS);
    application.close();
    backend.shutdownNow();
  }

  @BeforeEach
  void forgetAttempts() {
    store.attempts.set(0);
  }

  @Test
  void aFifteenPercentReserveReachesTheNextHop() {
    String received = Calls.callWithin(100, orders, RELAY, "store " + Store.BUDGET);

    assertThat(Double.parseDouble(received)).isBetween(80.0, 85.0);
  }

  @Test
  void anAttemptThatStallsIsTimedOutAndRetried() {
    assertThat(Calls.callWithin(100, orders, RELAY, "store shop.Store/StallOnce"))
        .isEqualTo("answered");
    assertThat(store.attempts).hasValueGreaterThan(1);
  }

  @Test
  void aDeadBackendIsNotRetriedPastTheRetryBudgetAndTheCallerIsToldToStop() {
    for (int call = 0; call < 20; call++) {
      StatusRuntimeException failure = Calls.failure(orders, RELAY, "dead " + Store.FAIL);

      assertThat(failure.getStatus().getCode()).isEqualTo(Status.Code.UNAVAILABLE);
      assertThat(failure.getTrailers().get(PUSHBACK)).isEqualTo("-1");
    }

    assertThat(store.attempts).hasValue(20 + 4);
  }

  @Test
  void aDeadBackendIsNotRetriedWhenTheBackoffOutlastsTheBudget() {
    StatusRuntimeException failure = Calls.failure(orders, RELAY, "patient " + Store.FAIL);

    assertThat(failure.getStatus().getCode()).isEqualTo(Status.Code.UNAVAILABLE);
    assertThat(store.attempts).hasValue(1);
  }

  @Test
  void theVerdictOfAnEscapingFailureSurvivesBootsExceptionHandling() {
    Verdict verdict =
        Verdict.from(Calls.failure(orders, RELAY, "store " + Store.STALL)).orElseThrow();

    assertThat(verdict.service()).isEqualTo("orders");
    assertThat(verdict.method()).isEqualTo(Store.STALL);
    assertThat(verdict.limit()).isEqualTo(Limit.CAP);
  }

  @Test
  void bootsExceptionHandlersStillMapExceptions() {
    assertThat(Calls.failure(orders, "shop.Orders/Find", "order 7"))
        .hasMessage("NOT_FOUND: order 7");
  }

  @Test
  void whatAnExceptionHandlerMapsPassesThroughTheServerInterceptor() {
    StatusRuntimeException failure = Calls.failure(orders, "shop.Orders/Wait", "");

    assertThat(failure.getStatus().getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    assertThat(Verdict.from(failure).map(Verdict::method)).hasValue("shop.Orders/Wait");
  }

  @Test
  void metricsAppearInBootsRegistry() {
    assertThat(application.getBean(MeterRegistry.class).getMeters())
        .anyMatch(meter -> meter.getId().getName().startsWith("deadline"));
  }
}
