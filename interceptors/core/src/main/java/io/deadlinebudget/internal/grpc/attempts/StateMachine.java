package io.deadlinebudget.internal.grpc.attempts;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import org.jspecify.annotations.Nullable;

/**
 * State that any thread may change, one event at a time, under the monitor. An event must not call
 * gRPC or user code, so it puts that off with {@link #afterwards}, and the same thread does it once
 * the monitor is free.
 */
abstract class StateMachine {
  @GuardedBy("this")
  private @Nullable Runnable effects;

  /** Returns whether events are ignored from now on. */
  abstract boolean isOver();

  /** Runs under the monitor after each event but the last. */
  abstract void afterEachEvent();

  /** Runs under the monitor after an event that threw, and so may have left no way forward. */
  abstract void onFault(Throwable thrown);

  final void change(Runnable event) {
    Runnable todo;
    synchronized (this) {
      try {
        if (!isOver()) {
          event.run();
        }
        if (!isOver()) {
          afterEachEvent();
        }
      } catch (RuntimeException | Error thrown) {
        onFault(thrown);
      }
      todo = effects;
      effects = null;
    }
    if (todo != null) {
      todo.run();
    }
  }

  /** Most events have one effect or none, so effects are chained rather than kept in a list. */
  final synchronized void afterwards(Runnable effect) {
    Runnable before = effects;
    effects =
        before == null
            ? effect
            : () -> {
              try {
                before.run();
              } finally {
                effect.run();
              }
            };
  }
}
