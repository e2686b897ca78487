package io.deadlinebudget.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.grpc.Channel;
import io.grpc.inprocess.InProcessServerBuilder;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.grpc.client.ClientInterceptorsConfigurer;
import org.springframework.grpc.client.GrpcChannelFactory;

/** How the application's own beans take part. */
class BeansTest {
  private final String name = InProcessServerBuilder.generateName();
  private final ApplicationContextRunner runner =
      Runners.bothStarters()
          .withBean(Store.class, Store::new)
          .withPropertyValues("spring.grpc.server.inprocess.name=" + name);

  @Configuration(proxyBeanMethods = false)
  static class OwnBudgets {
    @Bean
    DeadlineBudgets budgets(ObjectProvider<BudgetListener> listeners) {
      DeadlineBudgets.Builder builder =
          DeadlineBudgets.builder("orders")
              .reserve(Reserve.fraction(0.15))
              .outbound(HopPolicy.defaults().withDefaultTimeout(Duration.ofSeconds(70)));
      listeners.orderedStream().forEach(builder::addListener);
      return builder.build();
    }
  }

  @Test
  void anApplicationsOwnBudgetsWinOverThePropertiesAndCanHaveMetrics() {
    runner
        .withUserConfiguration(OwnBudgets.class)
        .withBean(SimpleMeterRegistry.class)
        .withPropertyValues("deadline-budget.outbound.cap=10s", "deadline-budget.inbound.cap=10s")
        .run(
            context -> {
              assertThat(context).hasSingleBean(DeadlineBudgets.class);
              assertThat(call(context)).isBetween(60.0, 70.0);
              assertThat(context.getBean(MeterRegistry.class).getMeters()).isNotEmpty();
            });
  }

  @Test
  void listenerBeansHearBothSidesOfACall() {
    List<Hop.Kind> heard = new CopyOnWriteArrayList<>();
    BudgetListener listener =
        new BudgetListener() {
          @Override
          public void onHopStart(Hop hop) {
            heard.add(hop.kind());
          }
        };

    runner
        .withBean(BudgetListener.class, () -> listener)
        .withBean(SimpleMeterRegistry.class)
        .run(
            context -> {
              call(context);

              assertThat(heard).containsExactly(Hop.Kind.OUTBOUND, Hop.Kind.INBOUND);
              assertThat(context.getBean(MeterRegistry.class).getMeters()).isNotEmpty();
            });
  }

  @Test
  void thereAreNoMetricsWithoutARegistryOrWithoutMicrometer() {
    runner.run(context -> assertThat(context).doesNotHaveBean(BudgetListener.class));
    runner
        .withClassLoader(new FilteredClassLoader("io.micrometer.core"))
        .run(context -> assertThat(call(context)).isBetween(20.0, 30.0));
  }

  @Test
  void turningBootsClientOffLeavesTheServerWired() {
    runner
        .withPropertyValues("spring.grpc.client.enabled=false")
        .run(
            context ->
                assertThat(context)
                    .doesNotHaveBean(ChannelWiring.class)
                    .hasBean("deadlineBudgetServerCustomizer"));
  }

  @Test
  void aSecondInterceptorsConfigurerStopsStartUpRatherThanLeaveChannelsUnwired() {
    runner
        .withBean("own", ClientInterceptorsConfigurer.class)
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasStackTraceContaining("Remove the application's"));
  }

  private double call(ApplicationContext context) {
    Channel channel = context.getBean(GrpcChannelFactory.class).createChannel("in-process:" + name);
    return Double.parseDouble(Calls.call(channel, Store.BUDGET, ""));
  }
}
