package io.deadlinebudget;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.hop.OpenScope;
import io.deadlinebudget.internal.hop.Scopes;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs branches in parallel under one deadline: what the current {@link Budget} can spend.
 *
 * <pre>{@code
 * try (FanOut fan = FanOut.open("card", executor)) {
 *   FanOut.Branch<Order> order = fan.required(() -> store.getOrder(request));
 *   FanOut.Branch<Payment> payment = fan.optional(() -> store.getPayment(request));
 *   fan.join();
 *   return card(order.get(), payment.toOptional());
 * }
 * }</pre>
 *
 * <p>Each branch runs in a Context that is cancelled when the fan-out ends. That stops its gRPC
 * calls and budgeted queries; no thread is interrupted. The deadline holds in observe-only mode
 * too, since a partial result is the handler's own logic. Thread-safe.
 */
public final class FanOut implements AutoCloseable {
  private enum Role {
    REQUIRED,
    OPTIONAL,
    RIVAL
  }

  private final OpenScope scope;
  private final Executor executor;
  private final int concurrency;

  /** Opens when there is no more to wait for. A monitor's wait would pin a virtual thread. */
  private final CountDownLatch settled = new CountDownLatch(1);

  /** Guards the fields below and those of the branches. No branch runs under it. */
  private final Object lock = new Object();

  @GuardedBy("lock")
  private final Queue<Branch<?>> waitingRequired = new ArrayDeque<>();

  @GuardedBy("lock")
  private final Queue<Branch<?>> waitingOthers = new ArrayDeque<>();

  @GuardedBy("lock")
  private int running;

  @GuardedBy("lock")
  private int unfinished;

  @GuardedBy("lock")
  private int unfinishedNeeded;

  @GuardedBy("lock")
  private @Nullable Branch<?> decisive;

  @GuardedBy("lock")
  private boolean joining;

  @GuardedBy("lock")
  private boolean ended;

  private FanOut(String name, Executor executor, int concurrency) {
    this.executor = Objects.requireNonNull(executor, "executor");
    this.concurrency = concurrency;
    this.scope = Scopes.fanOut(Scopes.under(Context.current()), name);
  }

  /** Opens a fan-out that starts every branch at once. */
  public static FanOut open(String name, Executor executor) {
    return open(name, executor, Integer.MAX_VALUE);
  }

  /** Opens a fan-out that runs so many branches at a time, required ones before optional ones. */
  public static FanOut open(String name, Executor executor, int concurrency) {
    if (concurrency < 1) {
      throw new IllegalArgumentException("concurrency must be at least 1, but was " + concurrency);
    }
    FanOut fan = new FanOut(name, executor, concurrency);
    fan.scope.context().addListener(unused -> fan.settled.countDown(), Runnable::run);
    return fan;
  }

  /**
   * Runs all of {@code rivals}, returns the first result and cancels the rest. If all fail, it
   * throws the first rival's failure, and otherwise as {@link #join} does for a required branch.
   */
  public static <T> T race(String name, Executor executor, List<? extends Callable<T>> rivals) {
    if (rivals.isEmpty()) {
      throw new IllegalArgumentException("a race needs at least 1 rival, but got none");
    }
    try (FanOut fan = open(name, executor)) {
      List<Branch<T>> branches = new ArrayList<>();
      rivals.forEach(rival -> branches.add(fan.add(Role.RIVAL, rival)));
      fan.join();
      return branches.stream()
          .flatMap(branch -> branch.toOptional().stream())
          .findFirst()
          .orElseGet(branches.get(0)::get);
    }
  }

  /** Adds a branch without which there is no result. The work must not return null. */
  public <T> Branch<T> required(Callable<T> work) {
    return add(Role.REQUIRED, work);
  }

  /** Adds a branch that may fail or be late. The work must not return null. */
  public <T> Branch<T> optional(Callable<T> work) {
    return add(Role.OPTIONAL, work);
  }

  /**
   * Waits until every branch has finished, a required one has failed, or the time is up, and then
   * cancels the rest. A required branch's failure is thrown as it is, or in a {@link
   * CompletionException} if it is checked.
   *
   * @throws StatusRuntimeException DEADLINE_EXCEEDED if a required branch is late, or CANCELLED if
   *     the caller has left or this thread is interrupted
   */
  public void join() {
    Branch<?> decided;
    boolean late;
    boolean pending;
    try {
      synchronized (lock) {
        joining = true;
        pending = unfinished > 0;
      }
      if (pending && !scope.isOver()) {
        settled.await();
      }
      synchronized (lock) {
        ended = true;
        decided = decisive;
        late = unfinishedNeeded > 0;
      }
      if (decided != null) {
        decided.get();
      } else if (late || scope.isAbandoned()) {
        throw scope.failure();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Status.CANCELLED
          .withDescription("Thread interrupted")
          .withCause(e)
          .asRuntimeException();
    } finally {
      close();
    }
  }

  /** Cancels the branches that have not finished. */
  @Override
  public void close() {
    synchronized (lock) {
      ended = true;
    }
    closeScope();
  }

  private void closeScope() {
    Throwable failure;
    synchronized (lock) {
      failure = decisive == null ? null : decisive.failure;
    }
    scope.close(failure);
  }

  private <T> Branch<T> add(Role role, Callable<T> work) {
    Branch<T> branch = new Branch<>(role, Objects.requireNonNull(work, "work"));
    Branch<?> first = null;
    synchronized (lock) {
      if (ended) {
        throw new IllegalStateException("the fan-out has ended");
      }
      unfinished++;
      unfinishedNeeded += role == Role.OPTIONAL ? 0 : 1;
      (role == Role.REQUIRED ? waitingRequired : waitingOthers).add(branch);
      if (running < concurrency) {
        running++;
        first = next();
      }
    }
    while (first != null && !startWorker(first)) {
      first = next();
    }
    return branch;
  }

  /**
   * A worker goes on to the branches that wait, so the executor sees few tasks. If the executor
   * refuses it, its first branch fails with that refusal.
   */
  private boolean startWorker(Branch<?> first) {
    Runnable worker =
        () -> {
          for (Branch<?> branch = first; branch != null; branch = next()) {
            branch.run();
          }
        };
    try {
      executor.execute(scope.context().wrap(worker));
      return true;
    } catch (RuntimeException refusal) {
      first.finish(null, refusal);
      return false;
    }
  }

  /** Returns a worker's next branch, or retires the worker. */
  private @Nullable Branch<?> next() {
    synchronized (lock) {
      Branch<?> next = (waitingRequired.isEmpty() ? waitingOthers : waitingRequired).poll();
      if (next == null) {
        running--;
      }
      return next;
    }
  }

  /** One branch's result, to be read after {@link #join}. */
  public final class Branch<T> {
    private final Role role;
    private final Callable<T> work;
    private @Nullable T result;
    private @Nullable Throwable failure;

    private Branch(Role role, Callable<T> work) {
      this.role = role;
      this.work = work;
    }

    /** Returns the result, or throws the branch's {@link #failure} as {@link #join} would. */
    public T get() {
      return toOptional()
          .orElseThrow(
              () -> {
                Throwable thrown = failure().orElseThrow();
                if (thrown instanceof Error error) {
                  throw error;
                }
                return thrown instanceof RuntimeException e ? e : new CompletionException(thrown);
              });
    }

    /** Returns the result, or nothing if the branch failed or was late. */
    public Optional<T> toOptional() {
      synchronized (lock) {
        if (!ended) {
          throw new IllegalStateException("call join() before reading a branch");
        }
        return Optional.ofNullable(result);
      }
    }

    /** Returns why the branch has no result: what it threw, or what ended the fan-out. */
    public Optional<Throwable> failure() {
      if (toOptional().isPresent()) {
        return Optional.empty();
      }
      // The fan-out has ended, so the fields no longer change.
      return Optional.of(failure != null ? failure : scope.failure());
    }

    private void run() {
      if (scope.isOver()) {
        return;
      }
      try {
        finish(Objects.requireNonNull(work.call(), "a branch returned null"), null);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        finish(null, e);
      } catch (Throwable thrown) {
        finish(null, thrown);
      }
    }

    private void finish(@Nullable T value, @Nullable Throwable thrown) {
      boolean decides =
          thrown == null ? role == Role.RIVAL : role == Role.REQUIRED || thrown instanceof Error;
      synchronized (lock) {
        if (ended || decisive != null) {
          return;
        }
        result = value;
        failure = thrown;
        unfinished--;
        unfinishedNeeded -= role == Role.OPTIONAL ? 0 : 1;
        decisive = decides ? this : null;
        if (joining && unfinished == 0) {
          settled.countDown();
        }
      }
      if (decides) {
        closeScope();
      }
    }
  }
}
