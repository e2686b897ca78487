package com.example.released;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.testing.waterfall.Waterfall;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import io.grpc.stub.ClientCalls;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.grpc.client.InProcessGrpcChannelFactory;

/** Starts a Boot application with every released property. An unknown one stops start-up. */
class SpringTest {
  @EnableAutoConfiguration
  static class Application {
    @Bean
    Waterfall waterfall() {
      return new Waterfall();
    }

    @Bean
    MeterRegistry registry() {
      return new SimpleMeterRegistry();
    }
  }

  /** Takes one property a line, each without its prefix. */
  private static ConfigurableApplicationContext start(String properties) {
    return new SpringApplicationBuilder(Application.class)
        .properties(
            "spring.main.banner-mode=off",
            "logging.level.root=off",
            "spring.grpc.client.channel.store.target=in-process:store")
        .properties(
            properties.lines().map(line -> "deadline-budget." + line).toArray(String[]::new))
        .run();
  }

  @Test
  void thePropertiesOfAServiceTakeEffect() throws Exception {
    String properties =
        """
        enabled=true
        name=orders
        mode=observe
        modes.services[shop.Store]=observe
        modes.methods[shop.Store/Query]=enforce
        edge=true
        reserve.enabled=true
        reserve.fraction=0.25
        reserve.at-least=1ms
        reserve.at-most=1m
        inbound.cap=10s
        inbound.default-timeout=9s
        inbound.minimum=1ms
        inbound.services[shop.Store].cap=20s
        inbound.services[shop.Store].default-timeout=19s
        inbound.services[shop.Store].minimum=2ms
        inbound.methods[shop.Store/Query].cap=40s
        inbound.methods[shop.Store/Query].default-timeout=39s
        inbound.methods[shop.Store/Query].minimum=3ms
        outbound.cap=100s
        outbound.default-timeout=99s
        outbound.minimum=1ms
        outbound.services[shop.Store].cap=200s
        outbound.services[shop.Store].default-timeout=199s
        outbound.services[shop.Store].minimum=2ms
        outbound.methods[shop.Store/Query].cap=400s
        outbound.methods[shop.Store/Query].default-timeout=399s
        outbound.methods[shop.Store/Query].minimum=3ms
        upward-retry-stop=false
        downward-retry-stop=false
        """;
    try (ConfigurableApplicationContext context = start(properties)) {
      DeadlineBudgets budgets = context.getBean(DeadlineBudgets.class);
      Server server =
          budgets
              .configure(InProcessServerBuilder.forName("store"))
              .addService(Shop.store())
              .build()
              .start();
      ManagedChannel channel = budgets.configure(InProcessChannelBuilder.forName("store")).build();
      try {
        assertThat(Shop.call(channel, Shop.QUERY)).isEqualTo("row");
      } finally {
        channel.shutdownNow();
        server.shutdownNow();
      }

      Waterfall hops = context.getBean(Waterfall.class);
      assertThat(hops.outbound("orders").granted()).contains(ofSeconds(399));
      assertThat(hops.inbound("orders").granted()).contains(ofSeconds(40));
      assertThat(hops.inbound("orders").reserve()).isEqualTo(ofSeconds(10));
      assertThat(hops.inbound("orders").hop().enforced()).isTrue();
      assertThat(context.getBean("deadlineBudgetMetrics")).isInstanceOf(BudgetListener.class);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        """
        reserve.fixed=20ms
        admission.concurrency=4
        retry-budget.tokens-per-success=0.5
        retry-budget.tokens-per-second=2
        retry-budget.initial-tokens=5
        retry-budget.capacity=50
        retry-budget.retry-cost=2
        retry-budget.hedge-cost=4
        retry-budget.shared-as=all
        """,
        """
        admission.enabled=true
        admission.min-concurrency=2
        admission.max-concurrency=50
        admission.queue-bound=8
        admission.shed-code=RESOURCE_EXHAUSTED
        channel.store.service-config=file:.ci/compatibility-program/store.json
        channel.store.attempt-ceiling=7
        channel.store.per-call-buffer=2MB
        channel.store.per-channel-buffer=32MB
        channel.store.retry-budget.tokens-per-success=0.5
        channel.store.retry-budget.tokens-per-second=2
        channel.store.retry-budget.initial-tokens=5
        channel.store.retry-budget.capacity=50
        channel.store.retry-budget.retry-cost=2
        channel.store.retry-budget.hedge-cost=4
        channel.store.retry-budget.shared-as=store
        """
      })
  void theOtherPropertiesAreKnown(String properties) {
    try (ConfigurableApplicationContext context = start(properties)) {
      assertThat(context.getBeansOfType(DeadlineBudgets.class)).containsOnlyKeys("deadlineBudgets");
    }
  }

  @Test
  void theLibraryCanBeTurnedOff() throws Exception {
    String refusesEveryCall = "outbound.cap=2h\noutbound.minimum=1h\n";
    Server server =
        InProcessServerBuilder.forName("store").addService(Shop.store()).build().start();
    try {
      assertThatThrownBy(() -> callTheStore(refusesEveryCall))
          .hasMessageStartingWith("DEADLINE_EXCEEDED");
      assertThat(callTheStore(refusesEveryCall + "enabled=false")).isEqualTo("row");
    } finally {
      server.shutdownNow();
    }
  }

  private static String callTheStore(String properties) {
    try (ConfigurableApplicationContext context = start(properties)) {
      ManagedChannel store =
          context.getBean(InProcessGrpcChannelFactory.class).createChannel("in-process:store");
      return ClientCalls.blockingUnaryCall(
          store, Shop.method(Shop.QUERY), CallOptions.DEFAULT.withDeadlineAfter(1, MINUTES), "");
    }
  }

  /** Without this, the tests above would pass for a property that had been dropped. */
  @ParameterizedTest
  @ValueSource(strings = {"admission.unknown", "channel.store.retry-budget.unknown"})
  void anUnknownPropertyStopsStartUp(String name) {
    assertThatThrownBy(() -> start(name + "=1")).hasStackTraceContaining("deadline-budget." + name);
  }
}
