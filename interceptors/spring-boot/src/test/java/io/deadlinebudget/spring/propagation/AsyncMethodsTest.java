package io.deadlinebudget.spring.propagation;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;

class AsyncMethodsTest {
  private static final Context.Key<String> USER = Context.key("user");

  @RegisterExtension final Shop shop = new Shop();
  private final ApplicationContextRunner unset =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(
                  TaskExecutionAutoConfiguration.class, PropagationAutoConfiguration.class))
          .withUserConfiguration(Application.class)
          .withBean(Tasks.class);
  private final ApplicationContextRunner enabled =
      unset.withPropertyValues("deadline-budget.async.enabled=true");

  @Configuration(proxyBeanMethods = false)
  @EnableAsync
  static class Application {}

  static class Tasks {
    @Async
    CompletableFuture<String> awaited(Supplier<String> work) {
      return CompletableFuture.completedFuture(work.get());
    }

    @Async("own")
    CompletableFuture<String> onOwnExecutor(Supplier<String> work) {
      return CompletableFuture.completedFuture(work.get());
    }

    @Async
    void forgotten(Runnable work) {
      work.run();
    }
  }

  @Test
  void aMethodThatReturnsAFutureSharesTheBudgetBesideTheApplicationsDecorator() {
    AtomicInteger decorated = new AtomicInteger();
    TaskDecorator own =
        task -> {
          decorated.incrementAndGet();
          return task;
        };
    enabled
        .withBean(TaskDecorator.class, () -> own)
        .run(
            app -> {
              assertThat(answerOf(() -> app.getBean(Tasks.class).awaited(shop::budgetSent)))
                  .isEqualTo(Shop.INHERITED);
              assertThat(decorated).hasValue(1);
            });
  }

  @Test
  void theApplicationsOwnExecutorGetsItTooAndKeepsNothing() {
    ExecutorService thread = Executors.newSingleThreadExecutor();
    enabled
        .withBean("own", ExecutorService.class, () -> thread)
        .run(
            app -> {
              assertThat(answerOf(() -> app.getBean(Tasks.class).onOwnExecutor(shop::budgetSent)))
                  .isEqualTo(Shop.INHERITED);
              assertThat(thread.submit(Context::current).get()).isSameAs(Context.ROOT);
            });
    thread.shutdown();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aVoidMethodKeepsTheValuesAndOutlivesItsRequest(boolean micrometerPropagatesToo) {
    enabled
        .withPropertyValues(
            "deadline-budget.reactor.enabled=" + micrometerPropagatesToo,
            "spring.task.execution.propagate-context=" + micrometerPropagatesToo)
        .run(
            app -> {
              CompletableFuture<String> audit = new CompletableFuture<>();
              CountDownLatch requestOver = new CountDownLatch(1);
              Runnable work =
                  () ->
                      audit.complete(
                          String.join(", ", USER.get(), shop.budgetSent(), shop.heldCall()));
              Reply reply =
                  shop.request(
                      (request, response) -> {
                        Context handler = Context.current();
                        handler.addListener(over -> requestOver.countDown(), Runnable::run);
                        handler
                            .withValue(USER, "ann")
                            .run(() -> app.getBean(Tasks.class).forgotten(work));
                      });
              StreamObserver<String> underWay = shop.held.take();

              reply.call.cancel("gone", null);
              Handlers.await(requestOver);
              Handlers.reply(underWay, "stored");

              assertThat(audit.get(30, SECONDS)).isEqualTo("ann, default timeout, stored");
            });
  }

  @Test
  void itIsOffUntilAskedFor() {
    unset.run(
        app ->
            assertThat(answerOf(() -> app.getBean(Tasks.class).awaited(shop::budgetSent)))
                .isEqualTo(Shop.DEFAULT_TIMEOUT));
  }

  private String answerOf(Supplier<CompletableFuture<String>> work) {
    Reply reply = shop.request((request, response) -> Handlers.reply(response, work.get().join()));
    assertThat(reply.code()).isEqualTo(Status.Code.OK);
    return reply.messages.get(0);
  }
}
