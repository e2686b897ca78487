package io.deadlinebudget;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FanOutTest {
  private static final Executor DIRECT = Runnable::run;
  private static final Executor NEVER = task -> {};

  @RegisterExtension final Rig rig = new Rig();
  private final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Context.CancellableContext caller = Context.ROOT.withCancellation();
  private final Semaphore blocked = new Semaphore(0);
  private final Semaphore cancelled = new Semaphore(0);

  @AfterEach
  void nothingIsLeftBehind() throws InterruptedException {
    threads.shutdown();
    assertThat(threads.awaitTermination(30, SECONDS)).isTrue();
    assertThat(rig.time.pendingTimers()).isZero();
    assertThat(rig.heard.ended)
        .extracting(Recorder.Ended::hop)
        .containsExactlyInAnyOrderElementsOf(rig.heard.started);
  }

  @Test
  void branchesRunTogetherAndShareOneDeadline() throws Exception {
    CountDownLatch bothRun = new CountDownLatch(2);
    Callable<Duration> branch =
        () -> {
          bothRun.countDown();
          bothRun.await();
          return Budget.current().spendable().orElseThrow();
        };
    inRequest(
        threads,
        fan -> {
          FanOut.Branch<Duration> first = fan.required(branch);
          FanOut.Branch<Duration> second = fan.optional(branch);
          fan.join();

          assertThat(List.of(first.get(), second.get())).containsOnly(ofMillis(900));
          assertThat(second.failure()).isEmpty();
        });
  }

  @ParameterizedTest
  @EnumSource(Mode.class)
  void aLateOptionalBranchLeavesAPartialResultAndTheReserve(Mode mode) throws Exception {
    budgets.setMode(mode);
    CountDownLatch orderDone = new CountDownLatch(1);
    Executor noting =
        task ->
            threads.execute(
                () -> {
                  task.run();
                  orderDone.countDown();
                });
    inRequest(
        noting,
        fan -> {
          FanOut.Branch<String> order = fan.required(() -> "order");
          Handlers.await(orderDone);
          FanOut.Branch<String> payment = fan.optional(this::untilCancelled);
          blocked.acquireUninterruptibly();
          onceJoining(() -> rig.advance(900));
          fan.join();

          assertThat(order.get()).isEqualTo("order");
          assertThat(payment.toOptional()).isEmpty();
          assertThat(Budget.current().remaining()).contains(ofMillis(100));
        });
    cancelled.acquire();
  }

  @Test
  void aLateRequiredBranchFailsWithTheFanOutsVerdict() throws Exception {
    inRequest(
        NEVER,
        fan -> {
          FanOut.Branch<String> order = fan.required(() -> "order");
          onceJoining(() -> rig.advance(900));

          Verdict verdict = Verdict.from(catchThrowable(fan::join)).orElseThrow();

          assertThat(verdict.method()).isEqualTo("card");
          assertThat(verdict.budget()).isEqualTo(ofMillis(900));
          assertThat(order.failure().flatMap(Verdict::from)).contains(verdict);
        });
  }

  @Test
  void aRequiredBranchsVerdictIsReportedForTheFanOutToo() throws Exception {
    Verdict deeper = Verdict.of("store", "jdbc/query", Limit.CAP, ofMillis(150));
    inRequest(
        DIRECT,
        fan -> {
          fan.required(
              () -> {
                throw deeper.asException();
              });
          assertThatThrownBy(fan::join).hasMessageContaining("jdbc/query");
        });

    assertThat(rig.heard.awaitEnded(Hop.Kind.SCOPE, 1).get(0).outcome().verdict()).contains(deeper);
  }

  @Test
  void aFailedRequiredBranchIsThrownAsItIsAndCancelsTheRest() throws Exception {
    RuntimeException notFound = Status.NOT_FOUND.asRuntimeException();
    inRequest(
        threads,
        fan -> {
          fan.required(this::untilCancelled);
          fan.optional(this::untilCancelled);
          fan.required(
              () -> {
                blocked.acquire(2);
                throw notFound;
              });

          assertThatThrownBy(fan::join).isSameAs(notFound);
          cancelled.acquireUninterruptibly(2);
          assertThat(Context.current().isCancelled()).isFalse();
        });

    assertThat(rig.heard.awaitEnded(Hop.Kind.SCOPE, 1).get(0).outcome().code())
        .isEqualTo(Status.Code.NOT_FOUND);
  }

  @Test
  void aBranchThatWasCutShortDoesNotBlameTheCallerOrTheClock() throws Exception {
    inRequest(
        DIRECT,
        fan -> {
          fan.required(failing(new IOException("disk")));
          FanOut.Branch<String> skipped = fan.optional(() -> "never run");

          assertThatThrownBy(fan::join)
              .isInstanceOf(CompletionException.class)
              .hasRootCauseMessage("disk");
          rig.advance(950);
          assertThatThrownBy(skipped::get).hasMessage("CANCELLED: the scope has been closed");
        });
  }

  @Test
  void anOptionalBranchKeepsItsFailureUnlessThatIsAnError() throws Exception {
    inRequest(
        DIRECT,
        fan -> {
          FanOut.Branch<String> failed = fan.optional(failing(new IOException("disk")));
          FanOut.Branch<String> empty = fan.optional(() -> null);
          fan.join();

          assertThat(failed.failure().orElseThrow()).hasMessage("disk");
          assertThat(empty.failure().orElseThrow()).hasMessage("a branch returned null");
        });
    inRequest(
        DIRECT,
        fan -> {
          fan.optional(
              () -> {
                throw new StackOverflowError();
              });

          assertThatThrownBy(fan::join).isInstanceOf(StackOverflowError.class);
        });
  }

  @Test
  void noMoreBranchesRunThanTheConcurrencyAllows() {
    AtomicInteger tasks = new AtomicInteger();
    Executor counting =
        task -> {
          tasks.incrementAndGet();
          threads.execute(task);
        };
    CountDownLatch go = new CountDownLatch(1);
    List<FanOut.Branch<Integer>> branches = new ArrayList<>();
    try (FanOut fan = FanOut.open("card", counting, 3)) {
      for (int i = 0; i < 1000; i++) {
        int id = i;
        branches.add(
            fan.required(
                () -> {
                  blocked.release();
                  go.await();
                  return id;
                }));
      }
      blocked.acquireUninterruptibly(3);
      assertThat(blocked.availablePermits()).isZero();
      go.countDown();
      fan.join();
    }

    assertThat(tasks).hasValue(3);
    assertThat(branches.stream().map(FanOut.Branch::get).toList())
        .isEqualTo(IntStream.range(0, 1000).boxed().toList());
  }

  @Test
  void waitingRequiredBranchesGoFirstAndNoneStartsAfterTheDeadline() {
    Queue<Runnable> tasks = new ArrayDeque<>();
    List<String> ran = new ArrayList<>();
    try (Budget.Scope request = budgets.open("request", ofSeconds(1));
        FanOut fan = FanOut.open("card", tasks::add, 1)) {
      fan.optional(() -> ran.add("first"));
      fan.optional(
          () -> {
            rig.advance(900);
            return ran.add("slow");
          });
      fan.optional(() -> ran.add("too late"));
      fan.required(() -> ran.add("required"));
      tasks.remove().run();
      fan.join();
    }

    assertThat(ran).containsExactly("first", "required", "slow");
  }

  @Test
  void aRejectionFailsItsOwnBranchOnly() throws Exception {
    AtomicBoolean full = new AtomicBoolean(true);
    Executor flaky =
        task -> {
          if (full.getAndSet(false)) {
            throw new RejectedExecutionException("full");
          }
          task.run();
        };
    try (FanOut fan = FanOut.open("card", flaky, 1)) {
      FanOut.Branch<String> rejected = fan.optional(() -> "payment");
      FanOut.Branch<String> accepted = fan.required(() -> "order");
      fan.join();

      assertThat(rejected.failure()).containsInstanceOf(RejectedExecutionException.class);
      assertThat(accepted.get()).isEqualTo("order");
    }
    threads.shutdown();
    inRequest(
        threads,
        fan -> {
          fan.required(() -> "order");

          assertThatThrownBy(fan::join).isInstanceOf(RejectedExecutionException.class);
        });
  }

  @Test
  void aCallerThatLeavesEndsTheJoinEvenIfOnlyOptionalBranchesAreLeft() throws Exception {
    inRequest(
        NEVER,
        fan -> {
          fan.optional(() -> "payment");
          onceJoining(caller::close);

          assertThatThrownBy(fan::join).hasMessage("CANCELLED: the caller has left");
        });
  }

  @Test
  void anInterruptEndsTheJoinCancelsTheBranchesAndIsKept() throws Exception {
    inRequest(
        threads,
        fan -> {
          fan.required(this::untilCancelled);
          blocked.acquireUninterruptibly();
          Thread.currentThread().interrupt();

          Throwable thrown = catchThrowable(fan::join);

          assertThat(Thread.interrupted()).isTrue();
          assertThat(thrown).hasMessageStartingWith("CANCELLED");
          cancelled.acquireUninterruptibly();
        });
  }

  @Test
  void aBranchsInterruptIsKeptForItsExecutor() throws Exception {
    inRequest(
        DIRECT,
        fan -> {
          fan.optional(failing(new InterruptedException()));

          assertThat(Thread.interrupted()).isTrue();
        });
  }

  @Test
  void closingWithoutJoiningCancelsTheBranches() throws Exception {
    inRequest(
        threads,
        fan -> {
          fan.required(this::untilCancelled);
          blocked.acquireUninterruptibly();
          fan.close();

          assertThat(Context.current().isCancelled()).isFalse();
          cancelled.acquireUninterruptibly();
        });
  }

  @Test
  void withOnlyTheReserveLeftNoBranchStarts() {
    AtomicBoolean ran = new AtomicBoolean();
    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      rig.advance(900);
      try (FanOut fan = FanOut.open("card", DIRECT)) {
        fan.required(() -> ran.getAndSet(true));

        assertThat(Verdict.from(catchThrowable(fan::join)).orElseThrow().stage())
            .isEqualTo(Verdict.Stage.NOT_STARTED);
      }
    }
    assertThat(ran).isFalse();
  }

  @Test
  void aRaceReturnsTheFirstSuccessAndCancelsTheRest() {
    Callable<String> winner =
        () -> {
          blocked.acquire();
          return "second replica";
        };

    String result =
        FanOut.race(
            "read", threads, List.of(failing(new IOException()), this::untilCancelled, winner));

    assertThat(result).isEqualTo("second replica");
    cancelled.acquireUninterruptibly();
  }

  @Test
  void aRaceThatAllLoseThrowsTheFirstRivalsFailure() {
    RuntimeException first = Status.UNAVAILABLE.asRuntimeException();
    List<Callable<String>> rivals = List.of(failing(first), failing(new IOException()));

    assertThatThrownBy(() -> FanOut.race("read", threads, rivals)).isSameAs(first);
  }

  @Test
  void aRaceThatRunsOutOfTimeSaysSoEvenIfARivalHadFailed() {
    Callable<String> slowFailure =
        () -> {
          rig.advance(900);
          throw new IOException();
        };
    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      assertThatThrownBy(() -> FanOut.race("read", DIRECT, List.of(slowFailure, () -> "late")))
          .hasMessageStartingWith("DEADLINE_EXCEEDED");
    }
  }

  @Test
  void misuseIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FanOut.open("card", DIRECT, 0))
        .withMessage("concurrency must be at least 1, but was 0");
    assertThatIllegalArgumentException().isThrownBy(() -> FanOut.race("read", DIRECT, List.of()));
    try (FanOut fan = FanOut.open("card", DIRECT)) {
      FanOut.Branch<String> early = fan.required(() -> "order");
      assertThatIllegalStateException().isThrownBy(early::get);
      fan.join();
      assertThatIllegalStateException().isThrownBy(() -> fan.optional(() -> "payment"));
    }
  }

  private void inRequest(Executor executor, Consumer<FanOut> handler) {
    caller.run(
        () -> {
          try (Budget.Scope request = budgets.open("request", ofSeconds(1));
              FanOut fan = FanOut.open("card", executor)) {
            handler.accept(fan);
          }
        });
  }

  /** Runs {@code event} on another thread, once this one waits in {@code join}. */
  private void onceJoining(Runnable event) {
    Thread joiner = Thread.currentThread();
    threads.execute(
        () -> {
          Deadline giveUp = Deadline.after(30, SECONDS);
          while (!giveUp.isExpired() && !waitsInJoin(joiner)) {
            Thread.onSpinWait();
          }
          event.run();
        });
  }

  private static boolean waitsInJoin(Thread thread) {
    return thread.getState() == Thread.State.WAITING
        && Arrays.stream(thread.getStackTrace())
            .anyMatch(frame -> frame.getClassName().equals(FanOut.class.getName()));
  }

  private String untilCancelled() throws InterruptedException {
    CountDownLatch over = new CountDownLatch(1);
    Context.current().addListener(unused -> over.countDown(), DIRECT);
    blocked.release();
    over.await();
    cancelled.release();
    throw Status.CANCELLED.asRuntimeException();
  }

  private static Callable<String> failing(Exception failure) {
    return () -> {
      throw failure;
    };
  }
}
