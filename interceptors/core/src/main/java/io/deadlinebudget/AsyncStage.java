package io.deadlinebudget;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.OpenScope;
import io.deadlinebudget.internal.hop.Scopes;
import io.grpc.Context;
import io.grpc.Status;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Ties asynchronous work to its scope. Whichever comes first of the work's end, the scope's end and
 * a cancel of the result closes the scope and settles the result. Each may come on any thread.
 */
final class AsyncStage<T extends @Nullable Object> {
  private final OpenScope scope;
  private final Context outer;
  private final CompletionStage<T> work;
  private final CompletableFuture<T> result = new CompletableFuture<>();
  private final AtomicBoolean settled = new AtomicBoolean();

  private AsyncStage(OpenScope scope, Context outer, CompletionStage<T> work) {
    this.scope = scope;
    this.outer = outer;
    this.work = work;
  }

  /**
   * Returns the result of {@code work}, whose dependent stages run in the {@code outer} Context.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // Both callbacks only pass an outcome on.
  static <T extends @Nullable Object> CompletableFuture<T> follow(
      OpenScope scope, Context outer, CompletionStage<T> work) {
    AsyncStage<T> stage = new AsyncStage<>(scope, outer, work);
    work.whenComplete(stage::workEnded);
    stage.result.whenComplete((value, failure) -> stage.stopWork(failure));
    if (scope.isEnforced()) {
      scope.context().addListener(unused -> stage.scopeEnded(), Runnable::run);
    }
    return stage.result;
  }

  private void workEnded(T value, @Nullable Throwable thrown) {
    if (!settled.compareAndSet(false, true)) {
      return;
    }
    Throwable failure = thrown == null ? null : explain(thrown);
    close(failure);
    outer.run(
        () -> {
          if (failure == null) {
            result.complete(value);
          } else {
            result.completeExceptionally(failure);
          }
        });
  }

  /** Work that the scope's end has stopped may fail in any way. Only a verdict says more. */
  private Throwable explain(Throwable thrown) {
    Throwable cause = thrown instanceof CompletionException ? thrown.getCause() : null;
    Throwable failure = cause == null ? thrown : cause;
    if (!scope.isEnforced() || !scope.isOver() || Verdict.from(failure).isPresent()) {
      return failure;
    }
    Throwable ranOut = scope.failure();
    ranOut.addSuppressed(failure);
    return ranOut;
  }

  /** The dependent stages are the application's code, and this may be a transport's thread. */
  private void scopeEnded() {
    if (settled.get()) {
      return;
    }
    Runnable fail =
        () -> {
          Throwable failure = scope.failure();
          if (stopWork(failure)) {
            result.completeExceptionally(failure);
          }
        };
    Scopes.under(scope.context()).service().threads().executeWithin(0, outer.wrap(fail));
  }

  /** Ends the scope and the work, unless they have ended. Returns whether this call did. */
  private boolean stopWork(@Nullable Throwable failure) {
    if (!settled.compareAndSet(false, true)) {
      return false;
    }
    close(failure);
    try {
      if (work instanceof Future<?> future) {
        future.cancel(true);
      }
    } catch (UnsupportedOperationException minimalStage) {
      // Such a stage cannot be cancelled. Its Context has been.
    }
    return true;
  }

  /** A cancelled future has no status, so listeners would hear of it as UNKNOWN. */
  private void close(@Nullable Throwable failure) {
    scope.close(
        failure instanceof CancellationException ? Status.CANCELLED.asException() : failure);
  }
}
