package io.deadlinebudget.spring;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.grpc.BindableService;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.grpc.test.autoconfigure.TestGrpcTransportAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.grpc.client.GrpcChannelFactory;
import org.springframework.grpc.server.ServerBuilderCustomizer;
import org.springframework.grpc.server.exception.GrpcExceptionHandler;

/** Boot's in-process server. Most tests have only the server starter, and a plain gRPC caller. */
class ServersTest {
  private final Store store = new Store();
  private final String name = InProcessServerBuilder.generateName();
  private final List<ManagedChannel> callers = new CopyOnWriteArrayList<>();
  private final ApplicationContextRunner both = serving(Runners.bothStarters());
  private final ApplicationContextRunner runner = serving(Runners.serverStarter());

  @AfterEach
  void stop() {
    callers.forEach(ManagedChannel::shutdownNow);
  }

  @Test
  void anApplicationWithOnlyTheServerStarterGetsTheDefaultTimeout() {
    runner.run(
        context -> {
          assertThat(context).doesNotHaveBean("deadlineBudgetChannelWiring");
          assertThat(budgetReceived()).isBetween(20.0, 30.0);
        });
  }

  @Test
  void aSettingFallsThroughFromMethodToServiceToAll() {
    ApplicationContextRunner all =
        runner.withPropertyValues("deadline-budget.inbound.default-timeout=50s");
    ApplicationContextRunner service =
        all.withPropertyValues("deadline-budget.inbound.services[shop.Store].default-timeout=70s");
    ApplicationContextRunner method =
        service.withPropertyValues(
            "deadline-budget.inbound.methods[shop.Store/Budget].default-timeout=90s");

    all.run(context -> assertThat(budgetReceived()).isBetween(40.0, 50.0));
    service.run(context -> assertThat(budgetReceived()).isBetween(60.0, 70.0));
    method.run(context -> assertThat(budgetReceived()).isBetween(80.0, 90.0));
  }

  @Test
  void aVerdictNamesTheApplicationInTheCharactersThatItMayUse() {
    runner
        .withPropertyValues(
            "spring.application.name=My Store", "deadline-budget.inbound.minimum=1h")
        .run(
            context -> {
              Verdict verdict =
                  Verdict.from(Calls.failure(caller(), Store.BUDGET, "")).orElseThrow();

              assertThat(verdict.service()).isEqualTo("My-Store");
              assertThat(verdict.limit()).isEqualTo(Limit.MINIMUM);
            });
  }

  @Test
  void bootsTestTransportHasBudgetsOnBothSides() {
    Runners.bothStarters()
        .withConfiguration(AutoConfigurations.of(TestGrpcTransportAutoConfiguration.class))
        .withBean(Store.class, () -> store)
        .withPropertyValues(
            "spring.grpc.server.factory.enabled=false",
            "deadline-budget.outbound.default-timeout=90s",
            "deadline-budget.inbound.cap=70s")
        .run(
            context -> {
              Channel channel = context.getBean(GrpcChannelFactory.class).createChannel("store");

              assertThat(Double.parseDouble(Calls.call(channel, Store.BUDGET, "")))
                  .isBetween(60.0, 70.0);
            });
  }

  @Test
  void bootsTestTransportHasTheApplicationsRetriesAndDefaultDeadline() {
    Runners.bothStarters()
        .withConfiguration(AutoConfigurations.of(TestGrpcTransportAutoConfiguration.class))
        .withBean(Store.class, () -> store)
        .withPropertyValues(ChannelsTest.threeAttempts("store"))
        .withPropertyValues(ChannelsTest.tokens(1))
        .withPropertyValues(
            "spring.grpc.server.factory.enabled=false",
            "spring.grpc.client.channel.store.default.deadline=70s")
        .run(
            context -> {
              Channel channel = context.getBean(GrpcChannelFactory.class).createChannel("store");
              assertThat(Double.parseDouble(Calls.call(channel, Store.BUDGET, "")))
                  .isBetween(60.0, 70.0);
              Calls.failure(channel, Store.FAIL, "");
              assertThat(store.attempts).hasValue(2);
            });
  }

  @Test
  void exceptionHandlersRunInsideTheBudgetOnBootsTestTransportToo() {
    BindableService failing =
        () ->
            Calls.service(
                "shop.Orders",
                Map.of("Fail", (request, reply) -> reply.onError(new IllegalStateException())));

    Runners.bothStarters()
        .withConfiguration(AutoConfigurations.of(TestGrpcTransportAutoConfiguration.class))
        .withBean(BindableService.class, () -> failing)
        .withBean(
            GrpcExceptionHandler.class, () -> thrown -> Status.DEADLINE_EXCEEDED.asException())
        .withPropertyValues("spring.grpc.server.factory.enabled=false")
        .run(
            context -> {
              Channel channel = context.getBean(GrpcChannelFactory.class).createChannel("orders");
              assertThat(
                      Verdict.from(Calls.failure(channel, "shop.Orders/Fail", ""))
                          .map(Verdict::stage))
                  .hasValue(Verdict.Stage.REPORTED);
            });
  }

  @Test
  void whenSwitchedOffAnApplicationsOwnBudgetsAreLeftToIt() {
    runner
        .withBean(DeadlineBudgets.class, () -> DeadlineBudgets.builder("own").build())
        .withPropertyValues("deadline-budget.enabled=false")
        .run(
            context ->
                assertThat(context)
                    .hasSingleBean(DeadlineBudgets.class)
                    .doesNotHaveBean("disabledDeadlineBudgetInterceptor"));
  }

  @Test
  void aMisspeltInboundNameIsReportedAtStartUpOrStopsIt() {
    ApplicationContextRunner misspelt =
        runner.withPropertyValues("deadline-budget.inbound.methods[shop.Store/Budgte].cap=1s");

    misspelt.run(
        context ->
            assertThat(context.getBean(DeadlineBudgets.class).warnings())
                .singleElement()
                .asString()
                .contains(Store.BUDGET));
    misspelt
        .withPropertyValues("deadline-budget.check-names=fail")
        .run(context -> assertThat(context).getFailure().hasMessageContaining("Budgte"));
  }

  @Test
  void whenSwitchedOffNeitherAnEntryNorAHandlersScopeHasALimit() {
    BindableService scoped =
        () ->
            Calls.service(
                "shop.Orders",
                Map.of(
                    "Scoped",
                    (request, reply) -> {
                      try (Budget.Scope scope = Budget.current().cap("part", ofMillis(1))) {
                        Store.answer(reply, String.valueOf(Context.current().getDeadline()));
                      }
                    }));

    runner
        .withBean("scoped", BindableService.class, () -> scoped)
        .withPropertyValues("deadline-budget.enabled=false", "deadline-budget.inbound.minimum=1h")
        .run(
            context -> {
              try (Budget.Scope entry =
                  context.getBean(DeadlineBudgets.class).open("job", ofMillis(1))) {
                assertThat(Calls.call(caller(), "shop.Orders/Scoped", "")).isEqualTo("null");
              }
            });
  }

  @Test
  void whatTheApplicationsCustomizerAddsRunsOutsideTheBudget() {
    List<String> seen = new CopyOnWriteArrayList<>();
    ServerInterceptor outer =
        new ServerInterceptor() {
          @Override
          public <Q, A> ServerCall.Listener<Q> interceptCall(
              ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            seen.add(call.getMethodDescriptor().getFullMethodName());
            return next.startCall(call, headers);
          }
        };
    ServerBuilderCustomizer<InProcessServerBuilder> own = builder -> builder.intercept(outer);

    runner
        .withBean(ServerBuilderCustomizer.class, () -> own)
        .withPropertyValues("deadline-budget.inbound.minimum=1h")
        .run(
            context -> {
              assertThat(Calls.failure(caller(), Store.BUDGET, ""))
                  .hasMessageContaining("limit=minimum");
              assertThat(seen).containsExactly(Store.BUDGET);
            });
  }

  @Test
  void anEdgeShowsNoVerdict() {
    runner
        .withPropertyValues("deadline-budget.edge=true", "deadline-budget.inbound.minimum=1h")
        .run(
            context -> {
              StatusRuntimeException failure = Calls.failure(caller(), Store.BUDGET, "");

              assertThat(failure.getStatus().getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
              assertThat(Verdict.from(failure)).isEmpty();
            });
  }

  @Test
  void theModeOfAMethodBeatsThatOfItsServiceWhichBeatsThatOfAll() {
    ApplicationContextRunner all = runner.withPropertyValues("deadline-budget.mode=observe");
    ApplicationContextRunner service =
        all.withPropertyValues("deadline-budget.modes.services[shop.Store]=enforce");
    ApplicationContextRunner method =
        service.withPropertyValues("deadline-budget.modes.methods[shop.Store/Budget]=observe");

    all.run(context -> assertThat(Calls.call(caller(), Store.BUDGET, "")).isEqualTo("none"));
    service.run(context -> assertThat(budgetReceived()).isBetween(20.0, 30.0));
    method.run(context -> assertThat(Calls.call(caller(), Store.BUDGET, "")).isEqualTo("none"));
  }

  @Test
  void admissionShedsACallThatFindsNoPermitAndNoRoom() {
    BindableService reentrant =
        () ->
            Calls.service(
                "shop.Orders",
                Map.of(
                    "Reenter",
                    (request, reply) ->
                        Store.answer(
                            reply,
                            CompletableFuture.supplyAsync(
                                    () -> Calls.failure(caller(), Store.BUDGET, "").getMessage())
                                .orTimeout(60, SECONDS)
                                .join())));

    runner
        .withBean("reentrant", BindableService.class, () -> reentrant)
        .withPropertyValues(
            "deadline-budget.admission.concurrency=1",
            "deadline-budget.admission.queue-bound=0",
            "deadline-budget.admission.shed-code=resource-exhausted")
        .run(
            context ->
                assertThat(Calls.call(caller(), "shop.Orders/Reenter", ""))
                    .startsWith("RESOURCE_EXHAUSTED"));
  }

  @Test
  void anInProcessChannelHasBudgetsAndRetries() {
    both.withPropertyValues(ChannelsTest.threeAttempts("default"))
        .withPropertyValues("deadline-budget.outbound.default-timeout=70s")
        .run(
            context -> {
              Channel channel =
                  context.getBean(GrpcChannelFactory.class).createChannel("in-process:" + name);

              assertThat(Double.parseDouble(Calls.call(channel, Store.BUDGET, "")))
                  .isBetween(60.0, 70.0);
              assertThat(Calls.failure(channel, Store.FAIL, "")).hasMessageContaining("down");
              assertThat(store.attempts).hasValue(3);
            });
  }

  @Test
  void eachRetryStopCanBeSwitchedOff() {
    assertThat(attemptsThroughTwoHops(true, true)).isEqualTo(3);
    assertThat(attemptsThroughTwoHops(false, true)).isEqualTo(3 + 1 + 1);
    assertThat(attemptsThroughTwoHops(false, false)).isEqualTo(3 * 3);
  }

  private int attemptsThroughTwoHops(boolean upward, boolean downward) {
    CompletableFuture<Channel> self = new CompletableFuture<>();
    BindableService relay =
        () ->
            Calls.service(
                "shop.Orders",
                Map.of(
                    "Relay",
                    (request, reply) -> Store.answer(reply, Calls.call(self.join(), request, ""))));
    both.withBean("relay", BindableService.class, () -> relay)
        .withPropertyValues(ChannelsTest.threeAttempts("default"))
        .withPropertyValues(
            "deadline-budget.upward-retry-stop=" + upward,
            "deadline-budget.downward-retry-stop=" + downward)
        .run(
            context -> {
              self.complete(
                  context.getBean(GrpcChannelFactory.class).createChannel("in-process:" + name));
              Calls.failure(self.join(), "shop.Orders/Relay", Store.FAIL);
            });
    return store.attempts.getAndSet(0);
  }

  private ApplicationContextRunner serving(ApplicationContextRunner starters) {
    return starters
        .withBean(Store.class, () -> store)
        .withPropertyValues("spring.grpc.server.inprocess.name=" + name);
  }

  /** A new channel each time, so that none waits to reconnect to a server that has restarted. */
  private Channel caller() {
    ManagedChannel channel = InProcessChannelBuilder.forName(name).build();
    callers.add(channel);
    return channel;
  }

  private double budgetReceived() {
    return Double.parseDouble(Calls.call(caller(), Store.BUDGET, ""));
  }
}
