package io.deadlinebudget;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AsyncStageTest {
  @RegisterExtension final Rig rig = new Rig();
  private final CompletableFuture<String> work = new CompletableFuture<>();
  private Budget.Scope request = rig.virtualBudgets("orders").build().open("job", ofSeconds(1));
  private Context outer = leave(request);
  private Context inner;

  @Test
  void theNextStageRunsInTheRequestsContextThoughTheWorkEndsInTheScopes() throws Exception {
    CompletableFuture<Context> next = priced(() -> work).thenApply(price -> Context.current());
    assertThat(inner.call(() -> Budget.current().remaining())).contains(ofMillis(80));

    inner.run(() -> work.complete("9.99"));

    assertThat(next).isCompletedWithValue(outer);
    assertThat(outer.isCancelled()).isFalse();
    assertThat(inner.isCancelled()).isTrue();
    assertThat(scopeEndings()).containsExactly(Status.Code.OK);
  }

  @Test
  void workThatIgnoresItsContextFailsWithTheVerdictAndIsCancelled() throws Exception {
    CompletableFuture<String> price = priced(() -> work);
    CompletableFuture<Context> fallback = price.handle((value, failure) -> Context.current());

    rig.advance(80);

    Verdict verdict = Verdict.from(failureOf(price)).orElseThrow();
    assertThat(verdict.method()).isEqualTo("pricing");
    assertThat(verdict.limit()).isEqualTo(Limit.CAP);
    assertThat(work).isCancelled();
    assertThat(fallback).isCompletedWithValue(outer);
    assertThat(scopeEndings()).containsExactly(Status.Code.DEADLINE_EXCEEDED);
  }

  @Test
  void workThatStopsWithItsContextFailsWithTheVerdictToo() throws Exception {
    CompletableFuture<String> price =
        priced(
            () -> {
              Context.current().addListener(over -> work.cancel(true), Runnable::run);
              return work;
            });

    rig.advance(80);

    assertThat(Verdict.from(failureOf(price)).map(Verdict::method)).contains("pricing");
  }

  @Test
  void aStageThatCannotBeCancelledStillTimesOut() throws Exception {
    CompletableFuture<String> price = priced(work::minimalCompletionStage);

    rig.advance(80);

    assertThat(Verdict.from(failureOf(price))).isPresent();
  }

  @Test
  void theWorksOwnFailureIsPassedOnAndReported() throws Exception {
    RuntimeException missing = Status.NOT_FOUND.asRuntimeException();
    CompletableFuture<String> price = priced(() -> work.thenApply(String::trim));

    work.completeExceptionally(missing);

    assertThat(failureOf(price)).isSameAs(missing);
    assertThat(scopeEndings()).containsExactly(Status.Code.NOT_FOUND);
  }

  @Test
  void aSupplierThatThrowsOrReturnsNothingFailsTheFutureAndClosesTheScope() throws Exception {
    RuntimeException broken = new IllegalStateException();
    CompletableFuture<String> thrown =
        priced(
            () -> {
              throw broken;
            });

    assertThat(failureOf(thrown)).isSameAs(broken);
    assertThat(failureOf(priced(() -> null))).hasMessage("the work returned no stage");
    assertThat(scopeEndings()).containsExactly(Status.Code.UNKNOWN, Status.Code.UNKNOWN);
  }

  @Test
  void cancellingTheFutureCancelsTheWorkAndItsContext() throws Exception {
    priced(() -> work).cancel(false);

    assertThat(work).isCancelled();
    assertThat(inner.isCancelled()).isTrue();
    assertThat(scopeEndings()).containsExactly(Status.Code.CANCELLED);
  }

  @Test
  void theEndOfTheRequestCancelsTheStage() throws Exception {
    CompletableFuture<String> price = priced(() -> work);

    request.close();

    assertThat(Status.fromThrowable(failureOf(price)).getCode()).isEqualTo(Status.Code.CANCELLED);
  }

  @Test
  void workWithNoTimeLeftIsNotStartedAndNothingIsThrown() throws Exception {
    rig.advance(950);

    CompletableFuture<String> price = priced(() -> completedFuture("9.99"));

    assertThat(Verdict.from(failureOf(price)).map(Verdict::stage))
        .contains(Verdict.Stage.NOT_STARTED);
    assertThat(inner).isNull();
  }

  @Test
  void anObservedScopeCutsNothing() throws Exception {
    request = rig.virtualBudgets("orders").mode(Mode.OBSERVE).build().open("job", ofSeconds(1));
    outer = leave(request);
    CompletableFuture<String> price = priced(() -> work);

    rig.advance(500);
    work.complete("9.99");

    assertThat(price).isCompletedWithValue("9.99");
  }

  @Test
  void theNextStageNeverRunsOnTheThreadThatCancelsTheContext() throws Exception {
    Context.CancellableContext call = Context.ROOT.withCancellation();
    CompletableFuture<Thread> next =
        call.call(() -> Budget.current().capAsync("pricing", Duration.ofHours(1), () -> work))
            .handle((value, failure) -> Thread.currentThread());

    call.cancel(null);

    assertThat(next.get(30, TimeUnit.SECONDS)).isNotSameAs(Thread.currentThread());
  }

  @Test
  void theLibrarysThreadsDoNotKeepTheClassLoaderOfTheRequestThatStartsThem() throws Exception {
    Threads threads = new Threads(Deadline.getSystemTicker(), null, null);
    CompletableFuture<ClassLoader> seen = new CompletableFuture<>();
    Runnable look = () -> seen.complete(Thread.currentThread().getContextClassLoader());
    Thread container = new Thread(() -> threads.execute(look));
    container.setContextClassLoader(new ClassLoader() {});
    container.start();

    assertThat(seen.get(30, TimeUnit.SECONDS)).isSameAs(Budget.class.getClassLoader());
  }

  private CompletableFuture<String> priced(Supplier<CompletionStage<String>> start)
      throws Exception {
    Supplier<CompletionStage<String>> noting =
        () -> {
          inner = Context.current();
          return start.get();
        };
    return outer.call(
        () -> {
          CompletableFuture<String> price =
              Budget.current().capAsync("pricing", ofMillis(80), noting);
          assertThat(Context.current()).isSameAs(outer);
          return price;
        });
  }

  /** Returns the Context as its threads see it, which is a view of the cancellable one. */
  private static Context leave(Budget.Scope scope) {
    Context current = Context.current();
    scope.leave();
    return current;
  }

  private static Throwable failureOf(CompletableFuture<?> future) {
    assertThat(future).isCompletedExceptionally();
    return future.handle((value, failure) -> failure).join();
  }

  private List<Status.Code> scopeEndings() {
    return rig.heard.ended(Hop.Kind.SCOPE).stream().map(end -> end.outcome().code()).toList();
  }
}
