package io.deadlinebudget.spring.propagation;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import io.micrometer.context.ContextRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

class ReactorTest {
  private static final AutoConfigurations OURS =
      AutoConfigurations.of(PropagationAutoConfiguration.class);

  @RegisterExtension final Shop shop = new Shop();
  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  private final Scheduler pool = Schedulers.fromExecutorService(thread);
  private final ApplicationContextRunner unset =
      new ApplicationContextRunner().withConfiguration(OURS);
  private final ApplicationContextRunner enabled =
      unset.withPropertyValues("deadline-budget.reactor.enabled=true");

  @AfterEach
  void stop() {
    thread.shutdownNow();
  }

  @Test
  void aCallAfterPublishOnInheritsTheDeadlineAndTheThreadKeepsNothing() {
    enabled.run(
        app -> {
          assertThat(answerOf(shop.request(this::subscribing))).containsExactly(Shop.INHERITED);
          Reply blocking =
              shop.request((request, reply) -> Handlers.reply(reply, afterPublishOn().block()));
          assertThat(answerOf(blocking)).containsExactly(Shop.INHERITED);
          assertThat(thread.submit(Context::current).get()).isSameAs(Context.ROOT);
        });
  }

  @Test
  void aPipelineThatCapturedNothingKeepsTheDeadlineOnTheHandlersThread() {
    enabled.run(
        app -> {
          Reply reply =
              shop.request(
                  (request, response) ->
                      Mono.fromCallable(shop::budgetSent)
                          .contextWrite(context -> context.put("user", "ann"))
                          .subscribe(sent -> Handlers.reply(response, sent), response::onError));

          assertThat(answerOf(reply)).containsExactly(Shop.INHERITED);
        });
  }

  @Test
  void aCappedPartOfAPipelineLeavesTheRestItsDeadline() {
    enabled.run(
        app -> {
          Reply reply =
              shop.request(
                  (request, response) ->
                      capped(afterPublishOn(), Duration.ofSeconds(Shop.CAP_SECONDS))
                          .flatMap(first -> afterPublishOn().map(next -> first + ", " + next))
                          .subscribe(sent -> Handlers.reply(response, sent), response::onError));

          assertThat(answerOf(reply)).containsExactly(Shop.CAPPED + ", " + Shop.INHERITED);
        });
  }

  private static Mono<String> capped(Mono<String> quote, Duration cap) {
    return Mono.fromFuture(() -> Budget.current().capAsync("pricing", cap, quote::toFuture));
  }

  @Test
  void workThatIsNotAwaitedOutlivesItsRequest() {
    enabled.run(
        app -> {
          CompletableFuture<String> audit = new CompletableFuture<>();
          CompletableFuture<StreamObserver<String>> response = new CompletableFuture<>();
          CountDownLatch requestOver = new CountDownLatch(1);
          shop.request(
              (request, reply) -> {
                Mono.fromCallable(() -> shop.heldCall() + ", " + shop.budgetSent())
                    .subscribeOn(pool)
                    .subscribe(audit::complete, audit::completeExceptionally);
                Context.current().addListener(over -> requestOver.countDown(), Runnable::run);
                response.complete(reply);
              });
          StreamObserver<String> underWay = shop.held.take();

          Handlers.reply(response.get(), "done");
          Handlers.await(requestOver);
          Handlers.reply(underWay, "stored");

          assertThat(audit.get(30, SECONDS)).isEqualTo("stored, " + Shop.DEFAULT_TIMEOUT);
        });
  }

  @Test
  void workThatIsSubscribedToInAForkOutlivesACallerThatLeaves() {
    enabled.run(
        app -> {
          CompletableFuture<String> audit = new CompletableFuture<>();
          CountDownLatch requestOver = new CountDownLatch(1);
          Mono<String> work = Mono.fromCallable(shop::heldCall).subscribeOn(pool);
          Reply reply =
              shop.request(
                  (request, response) -> {
                    Context.current().addListener(over -> requestOver.countDown(), Runnable::run);
                    Budget.current()
                        .fork()
                        .run(() -> work.subscribe(audit::complete, audit::completeExceptionally));
                  });
          StreamObserver<String> underWay = shop.held.take();

          reply.call.cancel("gone", null);
          Handlers.await(requestOver);
          Handlers.reply(underWay, "stored");

          assertThat(audit.get(30, SECONDS)).isEqualTo("stored");
        });
  }

  @Test
  void aCallOnAnotherThreadIsCancelledWhenTheCallerLeaves() {
    enabled.run(
        app -> {
          CompletableFuture<Throwable> failure = new CompletableFuture<>();
          Reply reply =
              shop.request(
                  (request, response) ->
                      Mono.fromCallable(shop::heldCall)
                          .subscribeOn(pool)
                          .subscribe(response::onNext, failure::complete));
          shop.held.take();

          reply.call.cancel("gone", null);

          assertThat(Status.fromThrowable(failure.get(30, SECONDS)).getCode())
              .isEqualTo(Status.Code.CANCELLED);
        });
  }

  @Test
  void itIsOffUntilAskedForAndWithTheLibrary() {
    boolean inAnotherTestsApplication = isRegistered();
    for (ApplicationContextRunner off :
        List.of(unset, enabled.withPropertyValues("deadline-budget.enabled=false"))) {
      off.run(app -> assertThat(isRegistered()).isEqualTo(inAnotherTestsApplication));
    }
    enabled.run(app -> assertThat(isRegistered()).isTrue());
    assertThat(isRegistered()).isEqualTo(inAnotherTestsApplication);
  }

  @Test
  void webFluxRoutesWithBudgetsTurnItOn() {
    new ReactiveWebApplicationContextRunner()
        .withConfiguration(OURS)
        .withPropertyValues("deadline-budget.http.server.enabled=true")
        .run(app -> assertThat(isRegistered()).isTrue());
  }

  @Test
  void askingForItWithoutMicrometersJarSaysWhatIsMissing() {
    enabled
        .withClassLoader(new FilteredClassLoader(ContextRegistry.class))
        .run(
            app ->
                assertThat(app)
                    .getFailure()
                    .hasMessageContaining("needs io.micrometer:context-propagation"));
  }

  @Test
  void withoutSpringOneHookDoesTheSame() {
    Schedulers.onScheduleHook("budget", task -> Budget.current().handOff().wrap(task));
    try {
      assertThat(answerOf(shop.request(this::subscribing))).containsExactly(Shop.INHERITED);
    } finally {
      Schedulers.resetOnScheduleHook("budget");
    }
  }

  private void subscribing(String request, StreamObserver<String> response) {
    afterPublishOn().subscribe(response::onNext, response::onError, response::onCompleted);
  }

  private Mono<String> afterPublishOn() {
    return Mono.just("order").publishOn(pool).map(order -> shop.budgetSent());
  }

  private static List<String> answerOf(Reply reply) {
    assertThat(reply.code()).isEqualTo(Status.Code.OK);
    return reply.messages;
  }

  private static boolean isRegistered() {
    return ContextRegistry.getInstance().getThreadLocalAccessors().stream()
        .anyMatch(accessor -> accessor.key().equals(Context.class));
  }
}
