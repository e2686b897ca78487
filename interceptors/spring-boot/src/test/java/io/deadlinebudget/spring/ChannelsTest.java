package io.deadlinebudget.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Recorder;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientDefaultServiceConfigCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.grpc.client.ChannelBuilderOptions;
import org.springframework.grpc.client.GrpcChannelBuilderCustomizer;
import org.springframework.grpc.client.GrpcChannelFactory;

/** An application with only the client starter, calling a plain gRPC server on Netty. */
class ChannelsTest {
  private static final String BOOT = "spring.grpc.client.channel.";
  private static final Map<String, Object> TWO_ATTEMPTS =
      Map.of(
          "methodConfig",
          List.of(
              Map.of(
                  "name",
                  List.of(Map.of()),
                  "retryPolicy",
                  Map.of(
                      "maxAttempts",
                      2.0,
                      "initialBackoff",
                      "0.001s",
                      "maxBackoff",
                      "0.001s",
                      "backoffMultiplier",
                      1.0,
                      "retryableStatusCodes",
                      List.of("UNAVAILABLE")))));

  private final Store store = new Store();
  private Server backend;
  private String address;
  private ApplicationContextRunner runner;

  @BeforeEach
  void start() throws IOException {
    backend = store.start();
    address = "127.0.0.1:" + backend.getPort();
    runner = Runners.clientStarter().withPropertyValues(BOOT + "store.target=static://" + address);
  }

  @AfterEach
  void stop() {
    backend.shutdownNow();
  }

  @Test
  void aChannelWithNoSettingsGetsTheDefaultTimeout() {
    runner.run(context -> assertThat(budgetSent(context)).isBetween(20.0, 30.0));
  }

  @Test
  void steeringIsChosenByOneProperty() {
    Recorder heard = new Recorder();
    runner
        .withBean(BudgetListener.class, () -> heard)
        .withPropertyValues("deadline-budget.channel.store.steering=true")
        .run(
            context -> {
              budgetSent(context);
              assertThat(heard.level(Gauge.Kind.REPLICAS)).isEqualTo(1);
            });
  }

  @Test
  void steeringTogetherWithAnotherBalancingPolicyStopsStartUp() {
    runner
        .withPropertyValues(
            "deadline-budget.channel.store.steering=true",
            BOOT + "store.service-config.loadbalancing[0].pickfirst.shuffle-address-list=true")
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .rootCause()
                    .hasMessageContainingAll("channel.store.steering", "loadbalancing"));
  }

  @Test
  void bootsDefaultDeadlineDoesNotLoseToTheDefaultTimeout() {
    ApplicationContextRunner longer =
        runner.withPropertyValues(BOOT + "store.default.deadline=90s");

    longer.run(context -> assertThat(budgetSent(context)).isBetween(80.0, 90.0));
    longer
        .withPropertyValues(threeAttempts("store"))
        .run(context -> assertThat(budgetSent(context)).isBetween(80.0, 90.0));
  }

  @Test
  void bootsDefaultDeadlineNeitherExtendsAnInheritedOneNorSpendsTheReserve() {
    runner
        .withPropertyValues(
            BOOT + "store.default.deadline=90s", "deadline-budget.reserve.fixed=20s")
        .run(
            context -> {
              DeadlineBudgets budgets = context.getBean(DeadlineBudgets.class);
              try (var scope = budgets.open("job", Duration.ofSeconds(60))) {
                assertThat(budgetSent(context)).isBetween(30.0, 40.0);
              }
            });
  }

  @Test
  void aCapShortensBootsDefaultDeadline() {
    runner
        .withPropertyValues(
            BOOT + "store.default.deadline=90s",
            "deadline-budget.outbound.services[shop.Store].cap=50s")
        .run(context -> assertThat(budgetSent(context)).isBetween(40.0, 50.0));
  }

  @Test
  void theTimeoutInBootsServiceConfigDoesNotLoseToTheDefaultTimeout() {
    runner
        .withPropertyValues(threeAttempts("store"))
        .withPropertyValues(BOOT + "store.service-config.method[0].timeout=70s")
        .run(context -> assertThat(budgetSent(context)).isBetween(60.0, 70.0));
  }

  @Test
  void retriesAreNotDoubledAndDrawOnTheRetryBudget() {
    runner
        .withPropertyValues(threeAttempts("store"))
        .withPropertyValues(tokens(3))
        .run(
            context -> assertThat(attempts(channel(context, "store"), 3)).containsExactly(3, 2, 1));
  }

  @Test
  void theOffSwitchLeavesRetriesToGrpcAndAddsNoDeadline() {
    runner
        .withPropertyValues(threeAttempts("store"))
        .withPropertyValues(tokens(0))
        .withPropertyValues("deadline-budget.enabled=false")
        .run(
            context -> {
              assertThat(context).doesNotHaveBean(ChannelWiring.class);
              assertThat(attempts(channel(context, "store"), 1)).containsExactly(3);
              assertThat(Calls.call(channel(context, "store"), Store.BUDGET, "")).isEqualTo("none");
            });
  }

  @Test
  void aTargetWithNoNameTakesTheDefaultChannelsSettingsAndANamedOneDoesNot() {
    runner
        .withPropertyValues(threeAttempts("default"))
        .withPropertyValues("deadline-budget.channel.default.retry-budget.retry-cost=10")
        .withPropertyValues(tokens(10))
        .run(
            context -> {
              assertThat(attempts(channel(context, address), 2)).containsExactly(2, 1);
              assertThat(attempts(channel(context, "store"), 1)).containsExactly(1);
            });
  }

  @Test
  void aServiceConfigFileDrivesRetriesUpToARaisedCeiling() {
    runner
        .withPropertyValues(
            "deadline-budget.channel.store.service-config=classpath:store.json",
            "deadline-budget.channel.store.attempt-ceiling=7")
        .run(context -> assertThat(attempts(channel(context, "store"), 1)).containsExactly(7));
  }

  @Test
  void channelsCanShareOneRetryBudget() {
    runner
        .withPropertyValues(threeAttempts("store"))
        .withPropertyValues(tokens(2))
        .withPropertyValues("deadline-budget.retry-budget.shared-as=all")
        .run(
            context -> {
              assertThat(attempts(channel(context, "store"), 1)).containsExactly(3);
              assertThat(attempts(channel(context, "store"), 1)).containsExactly(1);
            });
  }

  @Test
  void theRestOfBootsServiceConfigStillReachesTheChannel() {
    runner
        .withPropertyValues(threeAttempts("store"))
        .withPropertyValues(
            BOOT + "store.service-config.method[0].max-response-message=1B",
            BOOT + "store.service-config.loadbalancing[0].pickfirst.shuffle-address-list=true")
        .run(
            context ->
                assertThat(Calls.failure(channel(context, "store"), Store.BUDGET, ""))
                    .hasMessageContaining("exceeds maximum size 1"));
  }

  @Test
  void anApplicationsServiceConfigCustomizerDrivesTheWrapperToo() {
    runner
        .withBean(
            GrpcClientDefaultServiceConfigCustomizer.class,
            () -> (target, config) -> config.putAll(TWO_ATTEMPTS))
        .withPropertyValues(tokens(1))
        .run(context -> assertThat(attempts(channel(context, "store"), 2)).containsExactly(2, 1));
  }

  @Test
  void aChannelWithNoMethodSettingsKeepsItsOwnRetries() {
    GrpcChannelBuilderCustomizer<NettyChannelBuilder> own =
        (target, builder) -> builder.defaultServiceConfig(TWO_ATTEMPTS);

    runner
        .withBean(GrpcChannelBuilderCustomizer.class, () -> own)
        .withPropertyValues(tokens(0))
        .run(context -> assertThat(attempts(channel(context, "store"), 2)).containsExactly(2, 2));
  }

  @Test
  void interceptorsRunOnceForEachCallOnTheCallersThread() {
    List<Thread> threads = new CopyOnWriteArrayList<>();
    ClientInterceptor relay =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            threads.add(Thread.currentThread());
            return next.newCall(method, options);
          }
        };
    ChannelBuilderOptions options =
        ChannelBuilderOptions.defaults().withInterceptors(List.of(relay));

    runner
        .withPropertyValues(threeAttempts("store"))
        .run(
            context -> {
              Channel channel =
                  context.getBean(GrpcChannelFactory.class).createChannel("store", options);

              assertThat(attempts(channel, 1)).containsExactly(3);
              assertThat(threads).containsExactly(Thread.currentThread());
            });
  }

  @Test
  void aCustomizerMayCreateAnotherChannelOnTheWay() {
    List<ApplicationContext> started = new CopyOnWriteArrayList<>();
    GrpcChannelBuilderCustomizer<NettyChannelBuilder> nesting =
        (target, builder) -> {
          if (target.equals("store")) {
            assertThat(attempts(channel(started.get(0), address), 1)).containsExactly(1);
          }
        };

    runner
        .withBean(GrpcChannelBuilderCustomizer.class, () -> nesting)
        .withPropertyValues(threeAttempts("store"))
        .withPropertyValues(tokens(1))
        .run(
            context -> {
              started.add(context);
              assertThat(attempts(channel(context, "store"), 1)).containsExactly(2);
            });
  }

  /** An empty service name stands for all methods. */
  static String[] threeAttempts(String channel) {
    String method = BOOT + channel + ".service-config.method[0].";
    return new String[] {
      method + "name[0].service=",
      method + "retry.max-attempts=3",
      method + "retry.initial-backoff=1ms",
      method + "retry.max-backoff=1ms",
      method + "retry.backoff-multiplier=1",
      method + "retry.retryable-status-codes=UNAVAILABLE"
    };
  }

  static String[] tokens(int tokens) {
    return new String[] {
      "deadline-budget.retry-budget.initial-tokens=" + tokens,
      "deadline-budget.retry-budget.tokens-per-second=0"
    };
  }

  private static Channel channel(ApplicationContext context, String name) {
    return context.getBean(GrpcChannelFactory.class).createChannel(name);
  }

  private static double budgetSent(ApplicationContext context) {
    return Double.parseDouble(Calls.call(channel(context, "store"), Store.BUDGET, ""));
  }

  /** Returns how many attempts each of some failing calls took. */
  private int[] attempts(Channel channel, int calls) {
    int[] attempts = new int[calls];
    for (int call = 0; call < calls; call++) {
      assertThat(Calls.failure(channel, Store.FAIL, "").getStatus().getCode())
          .isEqualTo(Status.Code.UNAVAILABLE);
      attempts[call] = store.attempts.getAndSet(0);
    }
    return attempts;
  }
}
